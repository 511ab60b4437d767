"""What a column's name suggests: a channel, by the schema that files share with streams, or a label or the like."""

from functools import lru_cache

from calibration.data.channels import Channel
from firmware_bridge.schema.names import part_of, role_of, unit_of

# The keywords of the columns that describe a row, in order of preference.
LABEL_NAMES = (
    "label", "labels", "class", "classes", "classlabel", "classname", "labelname", "gaslabel", "gasclass", "gasname",
    "gastype", "target", "odor", "odour", "smell", "scent", "analyte", "substance", "category", "标签", "类别",
    "klasse", "classe", "clase", "etiqueta", "kelas", "kategori", "diagnosis", "класс",
)  # fmt: skip
TEXT_LABEL_NAMES = ("gas", "气体", "type", "food", "material", "compound", "name", "sample")
"""These name the label only if the column holds a few words: `gas` may as well be a reading."""
OUTCOME_NAMES = ("freshness", "ripeness", "output", "outcome", "result", "condition", "quality", "grade", "y")
"""These name the label only if the column holds a few words or codes."""
GROUP_NAMES = (
    "group", "groupid", "batch", "batchid", "session", "sessionid", "day", "bottle", "subject", "subjectid", "批次",
)  # fmt: skip
EXPOSURE_NAMES = (
    "exposure", "exposureid", "trial", "trialid", "run", "runid", "measurement", "measurementid", "recording", "sniff",
    "experiment", "sampleid", "id", "file", "filename", "cycle", "repeat", "rep", "replicate", "sample", "patient",
    "patientid", "samplingid", "exp",
)  # fmt: skip
PHASE_NAMES = ("phase", "stage", "state")
SENSOR_KEY_NAMES = ("sensor", "sensorname", "sensorid", "channel", "entityid", "field", "variable")
VALUE_NAMES = ("value", "reading", "state")
CONCENTRATION_NAMES = ("concentrationppm", "concppm", "ppm", "concentration", "conc", "浓度")


@lru_cache(maxsize=8192)
def guess_channel(name: str) -> Channel:
    """The role, unit and part that a column's name suggests. A name that suggests nothing is a gas sensor."""
    role = role_of(name)
    return Channel(name=name, role=role, unit=unit_of(name, role), part=part_of(name) if role == "gas" else None)
