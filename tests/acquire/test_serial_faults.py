"""What goes wrong between a board and the disk, on a real pseudo-terminal."""

import errno
import random
import signal
import time
from contextlib import suppress

import pytest
import serial

from enose.acquire import feed, probe
from enose.acquire import sample_builder as track
from enose.acquire.logs.record import record_log
from enose.acquire.probe import probe_source
from enose.errors import InputError
from enose.io.profile import Profile
from firmware_bridge.errors import BridgeError
from firmware_bridge.reference import data_line, header_line
from firmware_bridge.transports import receiver
from firmware_bridge.transports.settings import Link
from tests.rigs.board import Board
from tests.rigs.recorder import bare_line, events, log_lines, logged, readings, recorder_process, recording
from tests.rigs.waiting import wait_until

HEADER = header_line([{"name": name} for name in ("MQ2", "MQ3", "MQ4")])


@pytest.fixture
def board(tmp_path):
    with Board(tmp_path) as board:
        yield board


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def lines(numbers):
    return b"".join(map(bare_line, numbers))


def frames(*spans):
    return [readings(n) for span in spans for n in span]


def wait_for(out, n):
    wait_until(lambda: readings(n) in logged(out))


def wait_for_news(out, words):
    wait_until(lambda: any(words in event["text"] for event in events(out, "news")))


def marks(out):
    """Each gap's text, by the number of rows before it. A busy machine can add a silence anywhere."""
    found = [(place, line) for place, line in enumerate(log_lines(out)) if line.startswith("#")]
    return {place - n: line for n, (place, line) in enumerate(found) if "silent" not in line}


def test_unplugging_and_replugging_in_mid_line(board, out):
    with recording(board.port, out, raw=True) as result:
        board.write(first := b"11,455,797\r\n" + lines(range(40)) + b"311,455,7")
        wait_for(out, 39)
        wait_until(lambda: not board.unread)
        board.unplug()
        wait_for_news(out, "was disconnected")
        board.plug()
        wait_for_news(out, "is back")
        board.write(second := b"2,455,797\r\n" + lines(range(50, 60)))
        wait_for(out, 59)
    assert logged(out) == frames(range(40), range(50, 60))
    assert marks(out) == {40: "# gap: disconnected"}
    assert result.result().health.reconnects == 1
    assert [path.read_bytes() for path in sorted(out.glob("raw/*"))] == [first, second]
    assert [probe_source(path).frames for path in sorted(out.glob("raw/*"))] == [40, 10]


def test_a_board_reset_is_marked_and_time_goes_on(board, out):
    def boot(numbers):
        rows = (b"%d," % (1000 + 100 * place) + bare_line(n) for place, n in enumerate(numbers))
        return b"\xff\xfe\x00\r\nnose v1.2\r\nmillis,MQ2,MQ3,MQ4\r\n" + b"".join(rows)

    with recording(board.port, out):
        board.write(boot(range(40)) + b"5000,31" + boot(range(40, 60)))
        wait_for(out, 59)
    times = [float(line.split(",")[0]) for line in log_lines(out) if line[0] != "#"]
    assert logged(out) == frames(range(60)) and marks(out) == {40: "# gap: reset"}
    assert times == sorted(set(times))


def test_noise_and_a_line_that_never_ends(board, out):
    with recording(board.port, out) as result:
        board.write(b"\n" + lines(range(40)) + b"31\x92\xff1,455,797\r\n" + lines(range(40, 45)))
        board.write(b"1234567," * 300_000 + b"\r\n" + lines(range(45, 50)))
        wait_for(out, 49)
    assert logged(out) == frames(range(50)) and list(marks(out)) == [40, 45]
    assert result.result().skipped["too long"] == 1


def test_with_the_checksum_no_damaged_line_is_recorded_and_each_loss_is_counted(board, out):
    draw, sent, whole = random.Random(0), [], []
    for n in range(600):
        line = bytearray(data_line(n, 100 * n, readings(n)))
        if 40 < n < 590 and draw.random() < 0.2:
            place = draw.choice([p for p in range(line.index(b"*")) if chr(line[p]).isdigit()])
            line[place] = ord("0") + (line[place] - ord("0") + 1) % 10
        else:
            whole.append(n)
        sent.append(line)
    with recording(board.port, out) as result:
        board.write(b"\n" + HEADER + b"".join(sent))
        wait_for(out, 599)
    assert logged(out) == frames(whole)
    assert list(marks(out)) == [row for row in range(1, len(whole)) if whole[row] != whole[row - 1] + 1]
    assert result.result().health.lost == 600 - len(whole)


def test_a_pause_of_a_board_with_no_clock_is_a_gap(board, out, monkeypatch):
    monkeypatch.setattr(track, "SILENCE_S", 0.2)
    monkeypatch.setattr(track, "SILENCE_PAUSES", 0)
    with recording(board.port, out):
        board.write(b"\n" + lines(range(40)))
        wait_for(out, 39)
        board.write(bare_line(40))
        wait_for(out, 40)
        time.sleep(0.3)
        board.write(bare_line(41))
        wait_for(out, 41)
    assert log_lines(out)[-2].startswith("# gap: silent for ")


def test_a_stream_that_hangs_is_opened_again(board, out, monkeypatch):
    monkeypatch.setattr(receiver, "STALL_S", 1.0)
    monkeypatch.setattr(receiver, "STALL_PAUSES", 0)
    with recording(board.port, out):
        with board.printing(bare_line):
            wait_until(lambda: logged(out))
        wait_for_news(out, "sent nothing")
        wait_for_news(out, "is back")


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_costs_nothing_that_was_read(board, out, name):
    number = signal.Signals[name]
    with recorder_process(board.port, out) as process:
        board.write(b"\n" + lines(range(100)))
        wait_for(out, 99)  # on disk while the process lives, so no buffer holds it
        board.write(lines(range(100, 120)) + b"311,455,7")
        if number == signal.SIGKILL:
            wait_for(out, 119)
        process.send_signal(number)
        said = process.communicate(timeout=60)[0]
    assert logged(out) == frames(range(120))
    assert next(out.glob("log-*.csv")).read_text().endswith("\n")
    if number != signal.SIGKILL:
        assert process.returncode == 0 and "frames 120" in said


def test_a_log_outlasts_its_output_pipe_and_a_kill_while_the_layout_is_learnt_leaves_a_draft(board, out):
    with recorder_process(board.port, out) as process:
        process.stdout.close()
        board.unplug()
        wait_for_news(out, "was disconnected")
        board.plug()
        wait_for_news(out, "is back")
        board.write(b"1,455,797\r\n" + lines(range(2)))
        wait_until(lambda: list(out.glob("log-draft*")))
        process.kill()
    assert logged(out, "log-draft*") == frames(range(2)) and not logged(out)


def test_the_log_replaces_the_draft(board, out):
    with recording(board.port, out):
        board.write(b"\n" + lines(range(2)))
        wait_until(lambda: list(out.glob("log-draft*")))
        board.write(lines(range(2, 40)))
        wait_until(lambda: not list(out.glob("log-draft*")))
    assert logged(out) == frames(range(40))


def test_probe_outwaits_a_slow_board_but_not_a_silent_or_a_babbling_one(board, monkeypatch):
    monkeypatch.setattr(probe, "EXPLAIN_AFTER_S", 0.1)
    said = []
    with board.printing(lambda n: b"" if n % 50 else bare_line(n // 50)):
        assert probe_source(board.port, say=said.append).frames >= 3 and len(said) == 1
    with board.printing(lambda n: b"hello\n"), pytest.raises(InputError, match="hello"):
        probe_source(board.port)
    monkeypatch.setattr(probe, "SILENCE_S", 0.3)
    with pytest.raises(InputError, match="nothing arrived"):
        probe_source(board.port)


def test_a_full_disk_stops_with_the_cure_and_leaves_whole_rows(board, out):
    import resource

    with recorder_process(board.port, out) as process:
        board.write(b"\n" + lines(range(50)))
        wait_for(out, 49)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (3001, 3001))
        board.write(lines(range(50, 250)))
        said = process.communicate(timeout=60)[0]
    assert process.returncode == 2 and "is intact. Make room" in said and "Traceback" not in said
    assert next(out.glob("log-*.csv")).read_text().endswith("\n")
    assert logged(out) == frames(range(len(logged(out))))


def test_a_wall_clock_jump_moves_neither_frames_nor_the_end(board, out, monkeypatch):
    wall = time.time
    with recording(board.port, out, duration_s=600) as result, board.printing(bare_line):
        for jump_s in (86_400 * 365, -86_400):
            count = len(wait_until(lambda: logged(out)))
            monkeypatch.setattr(time, "time", lambda jump_s=jump_s: wall() + jump_s)
            wait_until(lambda count=count: len(logged(out)) > count + 20)
        wait_until(lambda: len(events(out, "wall clock jumped")) >= 2)
        assert not result.done()
    times = [float(line.split(",")[0]) for line in log_lines(out) if line[0] != "#"]
    assert times == sorted(times) and times[-1] < 600 and len(result.result().files) == 1


def test_frames_of_one_read_get_rising_times_of_their_own(board, out):
    with recording(board.port, out):
        for start in (0, 100, 200):
            board.write(b"\n" + lines(range(start, start + 100)))
        wait_for(out, 299)
    times = [float(line.split(",")[0]) for line in log_lines(out) if line[0] != "#"]
    assert times[0] >= 0 and times == sorted(times) and len(set(times)) > 250


def test_a_mistyped_port_leaves_no_folder(out):
    with pytest.raises(BridgeError, match="no such port"):
        record_log("/dev/ttyNONE", out)
    assert not out.exists()


def test_silence_names_the_cure(board, out):
    with pytest.raises(InputError, match=r"nothing arrived.*--start"):
        record_log(board.port, out, duration_s=0.1)


def test_a_long_silence_is_explained_while_the_recorder_waits(board, out, monkeypatch):
    monkeypatch.setattr(feed, "EXPLAIN_AFTER_S", 0.0)
    with recording(board.port, out):
        wait_for_news(out, "nothing arrived")


def test_a_wrong_baud_names_the_cure(board):
    with board.printing(lambda n: b"\x00\x80\xf8\x00x\x80\x00"), pytest.raises(InputError, match=r"(?i)baud rate"):
        probe_source(board.port, Profile(link=Link(baud=115200)), duration_s=1)


def test_the_baud_is_found_on_the_open_port(board):
    with board.printing(lambda n: bare_line(n) if board.listens_at(9600) else b"\x00\x80\xf8\x00x\x80\x00"):
        found = probe_source(board.port)
    assert found.baud == found.profile.link.baud == 9600 and len(found.channels) == 3


def test_the_start_command_is_repeated_until_the_board_answers(board, out, monkeypatch):
    monkeypatch.setattr(receiver, "START_AGAIN_S", 0.05)
    with recording(board.port, out, Profile(link=Link(baud=9600, start="GO", line_end="\r\n"))):
        wait_until(lambda: board.received().startswith(b"GO\r\nGO\r\n"))
        board.write(b"\n" + lines(range(40)))
        wait_for(out, 39)


def test_a_polled_board_is_asked_for_each_frame(board, out):
    with recording(board.port, out, Profile(link=Link(baud=9600, poll="R", poll_interval_s=0.02))):
        for n in range(12):
            wait_until(lambda n=n: board.received().count(b"R\n") > n)
            board.write(bare_line(n))
        wait_for(out, 11)
    assert logged(out) == frames(range(1, 12))


def test_a_second_reader_of_the_port_spoils_no_row(board, out):
    with recording(board.port, out), board.printing(lambda n: bare_line(n % 1000)):
        wait_for(out, 60)
        try:
            other = serial.Serial(board.port, 115200, timeout=0.05)
        except serial.SerialException as error:  # only root gets past the exclusive mode
            assert error.errno == errno.EBUSY
        else:
            with other:
                for _ in range(100):
                    with suppress(serial.SerialException):
                        other.readline()
        rows = len(logged(out))
        wait_until(lambda: len(logged(out)) > rows + 20)
    sent = frames(range(1000))
    assert [row for row in logged(out) if row not in sent] == []
