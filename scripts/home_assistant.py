"""Runs `enose run --publish` against Home Assistant's MQTT integration, and checks what its user would see and do.

It needs Home Assistant's own Python: start it through home_assistant.sh.
"""

import asyncio
import csv
import logging
import socket
import subprocess
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.setup import async_setup_component

SMELL_AT_S = 100


async def until(holds: Callable[[], object], what: str) -> None:
    for _ in range(600):
        if holds():
            print(f"ok: {what}")
            return
        await asyncio.sleep(0.1)
    raise SystemExit(f"FAILED: {what}")


@asynccontextmanager
async def running(*words: object) -> AsyncIterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(list(map(str, words)), stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


@asynccontextmanager
async def home_assistant(folder: Path, port: int) -> AsyncIterator[core.HomeAssistant]:
    """Start the core and the MQTT integration. The parts that would open an HTTP port are only marked as loaded."""
    hass = core.HomeAssistant(str(folder))
    (folder / "configuration.yaml").touch()
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.config.components.update(["file_upload", "http", "websocket_api"])
    await async_setup_component(hass, "homeassistant", {})
    await hass.async_start()
    broker = config_entries.ConfigEntry(
        data={"broker": "127.0.0.1", "port": port},
        discovery_keys={},
        domain="mqtt",
        minor_version=2,
        options={},
        source=config_entries.SOURCE_USER,
        subentries_data=None,
        title="loopback",
        unique_id=None,
        version=1,
    )
    await hass.config_entries.async_add(broker)
    try:
        yield hass
    finally:
        await hass.async_stop(force=True)


async def check_smells(hass: core.HomeAssistant, folder: Path, url: str) -> None:
    def state(entity: str) -> str | None:
        found = hass.states.get(entity.replace(".", ".nose_"))
        return found and found.state

    async def call(entity: str, service: str, **data: str) -> None:
        data["entity_id"] = entity.replace(".", ".nose_")
        await hass.services.async_call(entity.split(".")[0], service, data, blocking=True)

    def labels() -> list[str]:
        return [row["label"] for row in csv.DictReader((folder / "log/manifest.csv").read_text().splitlines())]

    gateway = ["enose", "run", folder / "demo/model.json", "--publish", f"{url}/nose", "--log", folder / "log"]
    source = f"sim:speed=20,first_s={SMELL_AT_S},exposure_s=3000,every_s=9000"
    async with running(*gateway, source):
        await until(lambda: state("sensor.state") == "detected", "a smell is detected")
        await until(lambda: state("sensor.smell") not in (None, "unknown"), "it has a name")
        await until(lambda: float(state("sensor.intensity")) > 0 < float(state("sensor.confidence")), "and numbers")
        await until(lambda: state("sensor.attention") == "All is well", "nothing needs attention")
        known = hass.states.get("select.nose_the_last_smell_was").attributes["options"][-1]
        await call("select.the_last_smell_was", "select_option", option=known)
        await until(lambda: labels()[-1] == known, "a known label reaches the manifest")
        await call("text.the_last_smell_was_something_new", "set_value", value='{{ 1 }} "咖啡"')
        await until(lambda: labels()[-1] == '{{ 1 }} "咖啡"', "so does a new one, as it was typed")
        await call("button.this_is_clean_air", "press")
        await until(lambda: state("sensor.state") == "clean-air", "the button makes it clean air")
    async with running(*gateway, source) as process:
        await until(lambda: state("sensor.state") == "detected", "a second run detects it again")
        process.kill()
    await until(lambda: state("sensor.state") == "unavailable", "a killed gateway is unavailable")
    shown: list[str] = []
    hass.bus.async_listen("state_changed", core.callback(lambda event: shown.append(event.data["new_state"].state)))
    async with running(*gateway, folder / "unplugged") as process:
        await until(lambda: process.poll() == 2, "a gateway with no nose ends")
    async with running(*gateway, "sim:first_s=9000"):
        await until(lambda: state("sensor.state") == "warming-up", "the next one warms up")
    await until(lambda: "detected" not in shown, "and the old detection never came back")


async def check_values(hass: core.HomeAssistant, folder: Path, url: str) -> None:
    target = "concentration_ppm"
    await asyncio.to_thread(
        subprocess.run,
        ["enose", "train", folder / "demo/recordings", "--target", target, "--out", folder / "ppm.json"],
        stdout=subprocess.DEVNULL,
        check=True,
    )
    async with running(
        "enose", "run", folder / "ppm.json", f"sim:speed=20,first_s={SMELL_AT_S}", "--publish", f"{url}/meter"
    ):
        await until(
            lambda: (found := hass.states.get(f"sensor.meter_{target}")) and found.state[0].isdigit(),
            "a regressor's value is a sensor",
        )


async def main(folder: Path) -> None:
    complaints: list[logging.LogRecord] = []
    logging.basicConfig()
    logging.getLogger("homeassistant.helpers.frame").disabled = True  # it objects to how this script starts it
    logging.getLogger().handlers[0].addFilter(lambda record: complaints.append(record) or True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "mosquitto.conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\nlog_type error\n")
    async with running("mosquitto", "-c", folder / "mosquitto.conf"):
        subprocess.run(["enose", "demo", folder / "demo"], stdout=subprocess.DEVNULL, check=True)
        async with home_assistant(folder, port) as hass:
            await check_smells(hass, folder, f"mqtt://127.0.0.1:{port}")
            await check_values(hass, folder, f"mqtt://127.0.0.1:{port}")
            about_us = [record for record in complaints if "mqtt" in record.name or "template" in record.name]
            await until(lambda: not about_us, "Home Assistant has no complaint")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
