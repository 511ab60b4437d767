"""Models of numbers on public recordings, replayed through the engine that the gateway runs."""

from collections.abc import Iterator

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import enose
from benchmarks.harness import DATA, Row, duration, median_seconds
from calibration.data.levels import find_columns


def _beef(quick: bool) -> Iterator[Row]:
    data = enose.read_data(DATA / "beef", targets=["TVC"])
    (target,), sensors = find_columns(["TVC"], data.channels), data.columns("gas")
    tables = [exposure.recording.readings for exposure in data.exposures]
    errors, plain_errors, minutes = [], [], 0
    for left_out in range(2 if quick else len(tables)):
        others, sheet = [k for k in range(len(tables)) if k != left_out], data.exposures[left_out].recording
        model = enose.train_regressor(data.take(others), "TVC")
        truth, minutes = (
            dict(zip(sheet.time_s.tolist(), sheet.readings[:, target], strict=True)),
            minutes + len(sheet.time_s),
        )
        statuses = model.start(data.channels).add(sheet.time_s, sheet.readings)
        errors += [status.values["TVC"] - truth[status.time] for status in statuses if status.values]
        known = np.vstack([tables[k][::15] for k in others])
        plain = TransformedTargetRegressor(make_pipeline(StandardScaler(), SVR()), transformer=StandardScaler())
        plain.fit(np.arcsinh(known[:, sensors]), known[:, target])
        plain_errors += list(plain.predict(np.arcsinh(sheet.readings[:, sensors])) - sheet.readings[:, target])
    rmse, plain_rmse = (float(np.sqrt(np.mean(np.square(each)))) for each in (errors, plain_errors))
    yield Row(
        "Beef replayed, each sheet left out in turn: RMSE of the bacterial count (log TVC)",
        f"{rmse:.2f}, with a value in {len(errors) / minutes:.1%} of the minutes",
        f"a plain SVR on the levels {plain_rmse:.2f}; the clock alone {model.held_out.time_only['TVC']:.2f}",
        "at most 0.54",
        rmse <= 0.54,
    )
    seconds = median_seconds(lambda: enose.select_for_targets(data, "TVC", max_size=4), 1)
    chosen = enose.select_for_targets(data, "TVC", max_size=4)
    yield Row(
        "Beef, at most 4 of 11 sensors for TVC, nested",
        f"RMSE {chosen.held_out.rmse['TVC']:.2f} in {duration(seconds)}",
    )


def _mixtures() -> Row:
    table = DATA / "dynamic-mixtures" / "ethylene_co.csv"
    model = enose.identify(enose.Signals.read(table, "s*", ["co_ppm", "ethylene_ppm"])).model
    applied = model.apply_to_table(table)
    expected = {
        t: row for t, row in zip(applied.time_s.tolist(), applied.values, strict=True) if np.isfinite(row).all()
    }
    live = {status.time: list(status.values.values()) for status in enose.run_gateway(model, table) if status.values}
    worst = max(float(np.abs(live.get(time_s, np.inf) - row).max()) for time_s, row in expected.items())
    what = f"Dynamic mixtures: live ppm against `identify --apply`, largest difference in {len(expected):,} samples"
    return Row(what, f"{worst:.0e} ppm", target="equal", met=worst < 1e-6)


def run(quick: bool) -> Iterator[Row]:
    if DATA.exists():
        yield from _beef(quick)
        yield _mixtures()
