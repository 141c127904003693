"""The command in a process of its own: short of memory or disk, cut off, or without an extra."""

import json
import os
import re
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from suffuse.cli import main

COMMANDS = "label audit suggest rank communities cluster label-communities demo"
HUGE = 10**12
MTX = "%%MatrixMarket matrix coordinate real general\n"
ARFF = "@relation 'r: -C {}'\n@attribute a {{0,1}}\n@attribute b numeric\n@data\n{{{} 1}}\n"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and RLIMIT_AS")


@pytest.fixture(autouse=True)
def _in_a_folder_with_edges(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("e.txt").write_text("".join(f"{i} {i + 1}\n" for i in range(2000)))


def python(code, redirection=""):
    script = f"import os, sys\nfrom suffuse.cli import main\n{code}"
    command = ["sh", "-c", f'exec "$0" -c "$1" {redirection}', sys.executable, script]
    return subprocess.run(command, text=True, capture_output=True, timeout=120)


@on_linux
def test_claims_past_the_limits_are_refused_under_a_memory_cap():
    # The second size is within the limit on nodes, but not within the cap.
    for size, stem in ((HUGE, "huge"), (10**9, "large")):
        Path(f"{stem}.mtx").write_text(f"{MTX}{size} {size} 1\n1 2 1\n")
        Path(f"{stem}.graph").write_text(f"{size} 1\n2\n1\n")
        Path(f"{stem}.net").write_text(f"*Vertices {size}\n*Edges\n1 2\n")
        np.savez(f"{stem}.npz", format="coo", shape=(size, size), row=[0], col=[1], data=[1.0])
    expected = {f"rank {path}": "claims 1,000," for path in Path().glob("*e.*") if path.stem != "e"}
    assert len(expected) == 8

    Path("labels.arff").write_text(ARFF.format(HUGE, 0))
    Path("index.arff").write_text(ARFF.format(1, HUGE))
    Path("known.csv").write_text("0,a\n1,b\n")
    Path("id.gml").write_text(f"graph [ node [ id {HUGE} ] ]")
    Path("hint.graphml").write_text(
        f'<graphml><graph edgedefault="directed" parse.nodes="{HUGE}">'
        '<node id="a"/></graph></graphml>'
    )
    Path("ids.txt").write_text(f"1 {HUGE}\n")
    with open("x.npy", "wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (HUGE, 2)}
        np.lib.format.write_array_header_1_0(file, header)
    expected |= {
        "label-communities labels.arff -k 1": "has 2 attributes",
        "label-communities index.arff -k 1": "cannot read index.arff",
        "cluster x.npy": "cannot read x.npy",
        "label --graph e.txt --labels known.csv --features huge.npz": "1,000,000,000,000 rows",
        f"cluster known.csv --skip-rows {HUGE}": "no rows",
        # A large name or a mere hint costs nothing.
        **dict.fromkeys(("rank ids.txt", "rank id.gml", "rank hint.graphml")),
    }
    done = python(
        "import resource\nresource.setrlimit(resource.RLIMIT_AS, (2**32, 2**32))\n"
        f"for line in {list(expected)}: main([*line.split(), '--json', '-j2', '-o', 'out.csv'])"
    )
    assert done.returncode == 0, done.stderr
    for (line, message), text in zip(expected.items(), done.stdout.splitlines(), strict=True):
        error = json.loads(text)["error"]
        assert error is None if message is None else message in error, (line, error)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.parquet"])
def test_a_disk_that_fills_up_leaves_the_old_file(name, capsys):
    Path(name).write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        code = main(["rank", "e.txt", "-q", "-o", name])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (code, capsys.readouterr().err) == (1, f"suffuse: error: {name}: File too large\n")
    assert (sorted(os.listdir()), Path(name).read_text()) == (["e.txt", name], "old")


@on_linux
@pytest.mark.parametrize(
    ("arguments", "redirection", "code", "message"),
    [
        ("e.txt -q", ">/dev/full", 1, "standard output: No space left on device"),
        ("e.txt --json -o out.csv", ">/dev/full", 1, "standard output: No space left on device"),
        ("e.txt -q", ">&-", 1, "standard output: Bad file descriptor"),
        ("-", "<&-", 1, "standard input is closed; name a file"),
        ("e.txt", "2>/dev/full", 0, None),
        ("e.txt", "2>&-", 0, None),
    ],
)
def test_a_full_or_closed_stream(arguments, redirection, code, message):
    done = python(f"sys.exit(main({['rank', *arguments.split()]}))", redirection)
    assert done.returncode == code
    assert done.stderr == (f"suffuse: error: {message}\n" if message else "")
    assert len(done.stdout.splitlines()) == (0 if message else 2002)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_during_the_write_leaves_no_file_and_no_traceback(stop):
    done = python(
        "import signal\nsignal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "signal.signal(signal.SIGHUP, signal.SIG_DFL)\n"
        f"os.fsync = lambda _: signal.raise_signal({stop.value})\n"
        "sys.exit(main(['rank', 'e.txt', '-q', '-o', 'out.csv']))"
    )
    assert (done.returncode, done.stderr, os.listdir()) == (128 + stop, "", ["e.txt"])


@pytest.mark.parametrize(
    ("package", "module", "arguments"),
    [
        ("python-calamine", "python_calamine", "cluster t.xlsx"),
        ("python-calamine", "python_calamine", "rank t.xlsx"),
        ("XlsxWriter", "xlsxwriter", "cluster t.csv -o out.xlsx"),
        ("liac-arff", "arff", "label-communities t.arff -k 2"),
        ("matplotlib", "matplotlib", "label-communities t.arff -k 2 --plot p.png"),
    ],
)
def test_a_missing_extra_is_named(package, module, arguments, monkeypatch, capsys):
    Path(arguments.split()[1]).touch()
    monkeypatch.setitem(sys.modules, module, None)
    assert main(arguments.split()) == 1
    assert f"pip install {package}" in capsys.readouterr().err


def test_missing_dask_and_networkx_are_named():
    done = python(
        "sys.modules.update(dask=None, distributed=None, networkx=None)\n"
        "main(['rank', 'e.txt', '--scheduler', ''])\n"
        "import suffuse; suffuse.Graph([[1]]).to_networkx()"
    )
    assert "pip install 'dask[" in done.stderr
    assert "pip install networkx" in done.stderr


@pytest.mark.parametrize("command", COMMANDS.split())
def test_help_goes_to_standard_output_and_a_mistake_to_standard_error(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    out, err = capsys.readouterr()
    assert (out.startswith(f"usage: suffuse {command}"), "--json" in out, err) == (True, True, "")
    with pytest.raises(SystemExit, match="2"):
        main([command, "--no-such-option"])
    out, err = capsys.readouterr()
    assert (out, err.startswith("usage:")) == ("", True)


def test_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert re.fullmatch(r"suffuse \d+\.\d+\.\d+\S*\n", capsys.readouterr().out)
