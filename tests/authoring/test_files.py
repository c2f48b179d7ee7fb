import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from authoring.files import (
    FileError,
    append_lines,
    create_file,
    read_lines,
    read_text,
    unified_diff,
    update_file,
)
from authoring.fixtures.document import read_fixture
from authoring.fixtures.edit import new_fixture

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits, modes and signals")
TEXT = new_fixture("draft", 0.7, "3.0.0")
WRITER = """
import os, sys
from pathlib import Path
from authoring.fixtures.attribution import Attribution
from authoring.fixtures.edit import add_phrases
from authoring.fixtures.attribution import Pick
from authoring.files import FileError, create_file, update_file
path = Path("T.md")
def add(phrase):
    pick = Pick("draft", phrase, True, None, attribution=Attribution("intuition"))
    update_file(path, lambda text: add_phrases(text, [pick], path))
"""


@pytest.fixture
def path(tmp_path):
    create_file(tmp_path / "T.md", TEXT)
    return tmp_path / "T.md"


def start(code):
    return subprocess.Popen(
        [sys.executable, "-c", WRITER + code], stderr=subprocess.PIPE, text=True
    )


def more(text):
    return text + "thêm →\r\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_the_encoding_bom_and_line_endings_are_kept(path, encoding):
    text = "\ufeff" + TEXT.replace("\n", "\r\n")
    path.write_bytes(text.encode(encoding))
    assert update_file(path, more) == (text, more(text))
    assert path.read_bytes() == more(text).encode(encoding)
    assert list(path.parent.iterdir()) == [path]


def test_no_change_leaves_the_same_file(path):
    before = path.stat()
    update_file(path, str)
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


@posix
def test_a_symlink_and_the_permissions_are_kept(path):
    path.chmod(0o640)
    link = Path("link.md")
    link.symlink_to(path.name)
    update_file(link, more)
    assert link.is_symlink()
    assert (path.read_bytes().decode(), path.stat().st_mode & 0o777) == (more(TEXT), 0o640)


def test_a_read_only_file_is_refused(path):
    path.chmod(0o444)
    if os.access(path, os.W_OK):
        pytest.skip("root may write to any file")
    with pytest.raises(FileError, match="read-only"):
        update_file(path, more)


def test_concurrent_writers_lose_nothing(path):
    writers = [start(f"for n in range(10): add(f'{name} {{n}}')") for name in "abcd"]
    assert [writer.communicate()[1] for writer in writers] == [""] * 4
    written = sorted(entry.phrase for entry in read_fixture(path).positives)
    assert written == [f"{name} {n}" for name in "abcd" for n in range(10)]
    assert list(path.parent.iterdir()) == [path]


def test_an_editor_that_saves_meanwhile_keeps_its_edit(path):
    def change(text):
        if text == TEXT:
            path.write_bytes(b"by hand\n")
        return more(text)

    update_file(path, change)
    assert path.read_bytes().decode() == more("by hand\n")


@posix
@pytest.mark.parametrize("write", ["add('more')", "create_file(Path('new.md'), 'x' * 99)"])
def test_a_full_disk_leaves_everything_as_it_was(path, write):
    limit = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))\n"
    writer = start(f"{limit}try: {write}\nexcept FileError as error: sys.exit(str(error))")
    assert "cannot be written (File too large)" in writer.communicate()[1]
    assert path.read_text() == TEXT
    assert list(path.parent.iterdir()) == [path]


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_an_interrupted_write_leaves_the_file_whole_and_the_next_one_tidies_up(path, name):
    number = int(getattr(signal, name))
    writer = start(f"os.fsync = lambda _: os.kill(os.getpid(), {number})\nadd('more')")
    writer.communicate()
    assert writer.returncode == -number
    assert path.read_text() == TEXT
    if name == "SIGKILL":
        update_file(path, more)
    assert list(path.parent.iterdir()) == [path]


def test_text_that_is_not_unicode_is_refused(path):
    with pytest.raises(FileError, match="not Unicode"):
        update_file(path, lambda text: text + "\udcff")


def test_a_cache_folder_that_cannot_be_made_does_not_stop_a_write(path, monkeypatch):
    monkeypatch.setenv("TRIGMINE_CACHE_DIR", str(path / "cache"))
    assert update_file(path, more)[1] == more(TEXT)


def test_creating_makes_the_folder_and_never_overwrites():
    path = Path("acceptance/T.md")
    create_file(path, "first")
    with pytest.raises(FileError, match="exists already"):
        create_file(path, "second")
    assert path.read_text() == "first"
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_text_is_read_without_its_bom(path, encoding):
    path.write_bytes("\ufeffthêm\r\n".encode(encoding))
    assert read_text(path) == "thêm\r\n"


def test_a_line_is_not_appended_to_a_partly_written_one():
    path = Path("new/lines")
    assert list(read_lines(path)) == []
    append_lines(path, ["one\u2028line"])
    path.write_bytes(path.read_bytes() + b"torn \xc3")
    append_lines(path, ["two", "three"])
    assert list(read_lines(path)) == ["one\u2028line\n", "torn \udcc3\n", "two\n", "three\n"]


def test_the_diff_shows_only_new_lines_without_a_final_newline():
    diff = unified_diff("a\r\nb", "a\r\nb\r\nc", "T.md")
    assert diff == "--- T.md\n+++ T.md\n@@ -1,2 +1,3 @@\n a\n b\n+c\n"
