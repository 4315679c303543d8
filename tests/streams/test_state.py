"""What a warm start leaves out is said once by ``doctor``, and stays on the desk page."""

from foreshock.dashboards.live import LiveDesk
from foreshock.desk import load_desk
from foreshock.streams import doctor
from foreshock.streams.state import DeskState, pack
from foreshock.times import LATEST


def desk_with_a_total_row(folder):
    (folder / "prices.csv").write_text("date,A\n2024-03-04,10\n2024-03-05,11\nTotal,21\n")
    (folder / "desk.toml").write_text('[history]\nprices = ["prices.csv"]\n')
    return load_desk(folder / "desk.toml")


def test_notes_on_history_files_reach_the_page_and_outlast_a_restart(tmp_path):
    desk = desk_with_a_total_row(tmp_path)
    warmed = DeskState.from_history(desk, LATEST)
    restarted = DeskState.from_checkpoint(desk, pack(warmed.snapshot()), "a checkpoint")
    for state in (warmed, restarted):
        assert sum("prices.csv" in str(one) for one in LiveDesk(state.engine).diagnostics()) == 1


def test_doctor_gives_a_note_on_a_history_file_once(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(doctor, "_check_cluster", lambda *_: iter(()))
    findings = list(doctor.examine([desk_with_a_total_row(tmp_path)]))
    assert f"{findings} {caplog.text}".count("prices.csv") == 1
