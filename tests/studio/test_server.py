import socket

import pytest

from adaptation_studio import server
from adaptation_studio.cli import main


@pytest.fixture
def taken():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


def test_a_port_that_is_asked_for_and_taken_gets_a_message(taken, capsys):
    assert main(["--port", str(taken), "--no-browser"]) == 2
    assert f"Cannot serve on port {taken}" in capsys.readouterr().err


def test_a_taken_default_port_gives_way_to_a_free_one(taken, monkeypatch):
    monkeypatch.setattr(server, "DEFAULT_PORT", taken)
    assert server._free_port(None) not in (0, taken)


def test_a_mistaken_course_is_refused_before_serving(tmp_path, capsys):
    (tmp_path / "course.toml").write_text("[settings]\ninner_rat = 1")
    assert main(["serve", "--no-browser", "--course", str(tmp_path / "course.toml")]) == 2
    assert "settings: Unknown setting 'inner_rat'" in capsys.readouterr().err
