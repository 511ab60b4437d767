"""How much input is accepted. Each limit is well above real use."""

MAX_FILE_BYTES = 2 * 2**30
MAX_JSON_BYTES = 256 * 2**20
MAX_WORKBOOK_BYTES = 512 * 2**20
"""Unpacked."""
MAX_SETTINGS_BYTES = 2**20
"""A device.toml."""
MAX_LIST_BYTES = 32 * 2**20
"""A manifest, a matrix or a parts list."""
MAX_LINE_BYTES = 2**20
MAX_SHEET_CELLS = 16_000_000
MAX_FILES = 200_000
MAX_EXPOSURES = 250_000
"""In one table."""
MAX_CHANNELS = 4096
MAX_CLASSES = 1000
