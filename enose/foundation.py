"""What users need from the two lower packages, so that they can import from `enose` alone."""

from calibration.data.channels import Channel, Circuit
from calibration.data.exposures import Dataset, Exposure, Recording
from calibration.data.heater import HeaterProfile
from calibration.quality.screening import screen
from firmware_bridge.errors import BridgeError
from firmware_bridge.ports import list_ports

__all__ = [
    "BridgeError",
    "Channel",
    "Circuit",
    "Dataset",
    "Exposure",
    "HeaterProfile",
    "Recording",
    "list_ports",
    "screen",
]
