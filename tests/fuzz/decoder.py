"""Fuzzes the wire decoder. It needs atheris, and is not part of CI:

python -m tests.fuzz.decoder SCRATCH_FOLDER tests/firmware_bridge/captures -max_total_time=120 -max_len=600
"""

import contextlib
import math
import sys


def check(data):
    """Whatever the bytes: only our errors, whole frames in time order, and the same result however they are split."""
    import msgspec

    from firmware_bridge.decoder import Decoder
    from firmware_bridge.errors import BridgeError
    from firmware_bridge.fleet import Fleet
    from firmware_bridge.frames import Frame
    from firmware_bridge.layout import Layout

    def read(reader, size, seconds_a_read=None):
        events = []
        for number, start in enumerate(range(0, len(data), size)):
            events += reader.feed(data[start : start + size], seconds_a_read and number * seconds_a_read)
        events += reader.finish()
        assert reader.explain()
        return [event for event in events if isinstance(event, Frame)]

    with contextlib.suppress(BridgeError):
        whole = Decoder()
        frames = read(whole, len(data) + 1)
        times_s = [frame.time_s for frame in frames]
        assert times_s == sorted(times_s)
        assert all(map(math.isfinite, times_s))
        for frame in frames:
            assert len(frame.values) == len(whole.channels)
            assert all(type(value) is float and not math.isinf(value) for value in frame.values)
        read(Fleet(follow_changes=True), 200, seconds_a_read=5.0)
        if whole.layout:
            try:
                saved = msgspec.convert(msgspec.to_builtins(whole.layout), Layout)
            except msgspec.ValidationError as error:
                raise AssertionError(whole.layout) from error
            assert saved.complete
            one, other = read(Decoder(saved), len(data) + 1), read(Decoder(saved), 7)
            assert msgspec.json.encode(one) == msgspec.json.encode(other)


if __name__ == "__main__":
    import atheris

    with atheris.instrument_imports(include=["firmware_bridge"]):
        import firmware_bridge.fleet  # noqa: F401

    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
