"""The five steps of the studio, in Chromium at the size of a phone, on the virtual nose."""

import zipfile
from dataclasses import replace

import pytest

import enose
from enose.acquire.operator import Question, RunStatus
from enose.io.manifest import Entry, edit_entry, read_manifest, write_manifest
from tests.rigs.board import Board
from tests.rigs.pages import NASTY, Client, assert_fits_a_phone
from tests.rigs.waiting import wait_until

expect = pytest.importorskip("playwright.sync_api").expect
NOSE = "sim:sensors=4,gases=3,speed=150,every_s=200"


def press(page, name):
    page.locator("form:not([aria-busy=true]), .list").get_by_role("button", name=name, exact=True).first.click()


def go(page, step):
    page.get_by_role("navigation", name="Steps").get_by_role("link", name=step).click()


def test_connect_a_nose_and_describe_it(visit, tmp_path):
    with enose.open_studio(tmp_path / "new", address="0") as link, Board(tmp_path) as board:
        page = visit(link)
        page.get_by_label("Or give its address").fill(str(tmp_path / "no-such-port"))
        page.keyboard.press("Enter")
        expect(page.locator("#connect-source-error")).to_contain_text("no such serial port")
        assert "key" not in page.url
        page.get_by_role("button", name="Virtual nose").click()
        expect(page.locator("#nose h2")).to_have_text("Warm and steady")
        press(page, "Disconnect")

        with board.printing(lambda n: b"%d,%d,%d\n" % (1000 * n, 512 + n % 2, 300 + n % 3)):
            page.get_by_label("Or give its address").fill(board.port)
            press(page, "Connect")
            page.get_by_text("Channels and circuit").click()
            page.get_by_label("Name").first.fill(NASTY)
            page.get_by_label("Own resistor").last.fill("4700")
            page.get_by_label("Unit of every gas sensor").select_option("counts")
            for label, value in {"Load resistor": "ten", "ADC bits": "10", "ADC full scale": "5"}.items():
                page.get_by_label(label).fill(value)
            press(page, "Save")
            expect(page.get_by_label("Load resistor")).to_have_accessible_description(
                "Give a plain number, such as 20 or 2.5."
            )
            expect(page.get_by_label("Load resistor")).to_be_focused()
            page.keyboard.press("Control+a")
            page.keyboard.type("10000")
            page.keyboard.press("Enter")
            expect(page.locator(".tile").first).to_contain_text(NASTY)
            expect(page.locator(".tile").first).to_contain_text("kΩ")
            assert_fits_a_phone(page)
            assert page.locator("main img").count() == 0
    first, second = enose.load_profile(tmp_path / "new/device.toml").channels
    assert (first.name, first.unit, first.circuit.load_ohm) == (NASTY, "counts", 10_000)
    assert (second.circuit.load_ohm, second.circuit.adc_bits) == (4700, 10)


def test_record_through_a_reload_a_second_tab_and_a_double_tap(visit, tmp_path):
    with enose.open_studio(tmp_path, "sim:sensors=4,gases=3,speed=40,every_s=0", address="0") as link:
        page = visit(link)
        go(page, "Record")
        page.get_by_label("Smells").fill(NASTY)
        page.get_by_label("Repeats").fill("2")
        page.get_by_label("Seconds of smell").fill("120")
        page.reload()
        press(page, "Start recording")
        expect(page.locator("#prompt h2")).to_have_text(f"Get {NASTY} ready")
        expect(page.get_by_role("button", name="Start", exact=True)).to_be_focused()
        other = visit(page.url)
        other.get_by_role("button", name="Start", exact=True).dblclick()
        expect(other.get_by_role("timer")).to_be_visible()
        expect(other.locator(".trace canvas")).to_be_visible()
        assert_fits_a_phone(other)
        other.close()
        page.reload()
        expect(page.locator("#prompt")).to_contain_text("1 kept")
        press(page, "Stop recording")
        expect(page.get_by_text("1 recording kept")).to_be_visible()
    (exposure,) = enose.read_data(tmp_path).exposures
    assert exposure.label == NASTY and exposure.end_s - exposure.onset_s == pytest.approx(120, abs=3)


def test_a_sample_left_in_place_is_asked_about_and_a_failure_keeps_the_count(visit, tmp_path, monkeypatch):
    def record_exposures(*_, operator, stop):
        operator.show(lambda: RunStatus("question", "", "tea", number=2, planned=3, kept=1))
        operator.ask(Question("2/3: get tea ready.", ("start", "skip", "quit"), "Is that sample gone?"))
        wait_until(lambda: operator.answer() or stop.is_set())
        raise enose.InputError("the disk is full.")

    monkeypatch.setattr("enose.web.studio.connection.record_exposures", record_exposures)
    with enose.open_studio(tmp_path, "sim:sensors=4", address="0") as link:
        Client(link).post("record", labels="tea", repeats=3, exposure_s=30, baseline_s=20)
        page = visit(link)
        go(page, "Record")
        expect(page.locator("#prompt")).to_contain_text("Is that sample gone?")
        page.get_by_role("button", name="Start", exact=True).click()
        expect(page.get_by_text("1 recording kept")).to_be_visible()


def test_review_mends_labels_and_marks_and_undoes_them(visit, folder):
    before, raw = read_manifest(folder), {path: path.read_bytes() for path in folder.glob("**/*-*.csv")}
    with enose.open_studio(folder, address="0") as link:
        page = visit(link)
        go(page, "Review")
        expect(page.get_by_text("There is enough of each smell")).to_be_visible()
        page.locator(".list li a").first.click()
        page.get_by_label("Smell ends").fill("9999")
        press(page, "Save")
        expect(page.get_by_role("alert")).to_contain_text("The recording runs from")
        page.get_by_label("Smell ends").fill(str(before[-1].end_s))
        page.get_by_label("Label", exact=True).fill(NASTY)
        press(page, "Save")
        expect(page.locator("#editor h2")).to_have_text(NASTY)
        assert_fits_a_phone(page)

        canvas, times = (
            page.locator("#editor canvas"),
            Client(link).get(f"/api/recording?row={len(before) - 1}")["times"],
        )
        width = canvas.bounding_box()["width"] - 72
        at = lambda time_s: {"x": 54 + width * (time_s - times[0]) / (times[-1] - times[0]), "y": 100}  # noqa: E731
        expect(page.locator("#editor form")).to_have_attribute("aria-busy", "false")
        canvas.drag_to(canvas, source_position=at(before[-1].onset_s), target_position=at(before[-1].onset_s + 5))
        expect(page.get_by_role("status")).to_contain_text("were moved")
        page.locator("form[aria-busy=false]").get_by_role("button", name="Set aside").dblclick()
        expect(page.get_by_role("status")).to_contain_text("is set aside")
        edited = read_manifest(folder)[-1]
        assert edited.label == NASTY and edited.onset_s == pytest.approx(before[-1].onset_s + 5, abs=0.5)
        assert len(enose.read_data(folder).exposures) == len(before) - 1

    with enose.open_studio(folder, address="0") as link:
        page = visit(link)
        go(page, "Review")
        for undone in ("is set aside", "were moved", "is now"):
            expect(page.get_by_role("status")).to_contain_text(undone)
            page.locator("form[aria-busy=false]").get_by_role("button", name="Undo").press("Enter")
        expect(page.get_by_role("status")).to_have_count(0)
    assert read_manifest(folder) == before
    assert raw and all(path.read_bytes() == content for path, content in raw.items())


def test_five_thousand_recordings_are_listed_a_page_at_a_time(visit, tmp_path):
    write_manifest(tmp_path, [Entry(f"{k}.csv", f"smell {k % 50}", day="2024-05-01") for k in range(5000)])
    with enose.open_studio(tmp_path, address="0") as link:
        page = visit(link)
        go(page, "Review")
        expect(page.get_by_text("5,000 recordings")).to_be_visible()
        expect(page.get_by_text("Record every smell on another day")).to_be_visible()
        assert page.locator(".list li").count() == 50
        page.get_by_label("Smell", exact=True).select_option("smell 7")
        press(page, "Show more")
        expect(page.locator(".list li")).to_have_count(100)


def test_train_cancel_and_follow_a_mistake_to_its_recording(visit, folder):
    entries = read_manifest(folder)
    wrong = next(entry.label for entry in entries if entry.label != entries[4].label)
    edit_entry(folder, 4, entries[4], replace(entries[4], label=wrong))
    with enose.open_studio(folder, address="0") as link:
        page = visit(link)
        go(page, "Train")
        press(page, "Train")
        press(page, "Cancel")
        expect(page.get_by_text("Cancelled")).to_be_visible()
        assert not [*folder.glob("*.json"), *folder.glob(".work*")]

        page.get_by_label("At most").fill("3")
        press(page, "Train")
        expect(page.get_by_role("progressbar")).to_be_visible()
        expect(page.locator("#estimate")).to_contain_text("held out by day")
        model = enose.Model.load(folder / "model.json")
        assert model.suspects and folder.parent.name not in (folder / "model.json").read_text("utf-8")
        assert f"{model.held_out.accuracy:.1%}" in page.inner_text("#estimate") and len(model.sensors) <= 3
        assert_fits_a_phone(page)
        with page.expect_popup() as report:
            page.get_by_text("Read the selection report").click()
        expect(report.value.locator("h1")).to_have_text(f"Build with {', '.join(model.sensors)}")
        report.value.close()

        mistake = next(each for each in model.held_out.mistakes if each.source.endswith(entries[4].file))
        page.get_by_label(f"of {wrong} taken for {mistake.predicted}").click()
        expect(page.locator(".list li", has_text=entries[4].file)).to_be_visible()
        page.get_by_text("Show all").click()
        expect(page.locator(".list li").first).to_contain_text("Suspect")
        expect(page.locator(".list li", has_text=entries[4].file)).to_contain_text("Suspect")


def test_run_correct_recalibrate_and_download(visit, folder, model):
    model.save(folder / "model.json")
    trained, known = (folder / "model.json").read_bytes(), len(read_manifest(folder))
    with enose.open_studio(folder, NOSE, address="0") as link:
        page = visit(link)
        go(page, "Run")
        press(page, "Run the model")
        oldest = page.locator(".verdicts li").last
        oldest.get_by_role("button", name="Right").click()
        expect(page.get_by_text("Confirmed")).to_be_visible()
        confirmed = next(entry for entry in read_manifest(folder)[known:] if entry.label)
        assert confirmed.label == confirmed.predicted

        press(page, "Change")
        page.keyboard.type(NASTY)
        count = page.locator(".verdicts li").count()
        expect(page.locator(".verdicts li")).not_to_have_count(count)  # a new verdict must not take the focus
        page.keyboard.press("Enter")
        expect(page.get_by_text(f"It was {NASTY}")).to_be_visible()
        assert [entry.label for entry in read_manifest(folder) if entry.file == confirmed.file] == [NASTY]
        press(page, "This is clean air")
        expect(page.get_by_text("is taken as clean")).to_be_visible()
        assert_fits_a_phone(page)

        wait_until(lambda: len(read_manifest(folder)) >= known + 4)
        press(page, "Stop")
        expect(page.get_by_role("button", name="Run the model")).to_be_visible()
        for row, entry in list(enumerate(read_manifest(folder)))[known:]:
            edit_entry(
                folder, row, entry, replace(entry, label=entry.predicted if entry.predicted in model.classes else None)
            )
        press(page, "Recalibrate")
        expect(page.locator(".notice.good", has_text="Recalibrated.")).to_be_visible()
        assert [path.read_bytes() for path in folder.glob("earlier/model-*")] == [trained]

        with page.expect_download() as download:
            page.get_by_text("Download the model").click()
        assert download.value.path().read_bytes() == (folder / "model.json").read_bytes() != trained
        press(page, "Build the Arduino library")
        with page.expect_download() as download:
            page.get_by_text("Download the Arduino library").click()
        assert "enose/library.properties" in zipfile.ZipFile(download.value.path()).namelist()


def test_a_gateway_only_install_says_where_to_train(visit, folder, monkeypatch):
    monkeypatch.setattr("enose.web.studio.jobs.HEAVY_LIBRARIES", ("not_installed",))
    with enose.open_studio(folder, address="0") as link:
        page = visit(link)
        go(page, "Train")
        expect(page.locator("pre")).to_contain_text("enose train . --selection selection.json")
        assert page.get_by_role("button").count() == 0


def test_a_page_without_its_key_says_what_to_do(visit, folder):
    with enose.open_studio(folder, address="0") as link:
        page = visit(link.partition("#")[0])
        expect(page.get_by_text("Open the whole link")).to_be_visible()
        page.goto(link)
        expect(page.get_by_role("heading", name="Connect")).to_be_visible()
