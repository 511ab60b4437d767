#!/bin/bash
# Checks the gateway against Home Assistant's own MQTT integration, through a mosquitto on loopback.
#
#   scripts/home_assistant.sh [FOLDER]     install Home Assistant in FOLDER (default build/home-assistant) if needed
#
# Needs enose, mosquitto and micromamba on the PATH.
set -euo pipefail

project=$(cd "$(dirname "$0")/.." && pwd)
folder=${1:-$project/build/home-assistant}

if [ ! -x "$folder/bin/hass" ]; then
    micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge python=3.13 pip
    "$folder/bin/pip" install --quiet homeassistant
fi
"$folder/bin/pip" install --quiet paho-mqtt
PATH=$PATH:/usr/sbin "$folder/bin/python" "$project/scripts/home_assistant.py"
