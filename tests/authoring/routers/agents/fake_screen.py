"""An interactive program laid out as Claude Code is. Its argument is the dialog it opens with."""

import os
import subprocess
import sys
import termios
import time
import tty
from pathlib import Path

RULE = "─" * 40
transcript = ["Welcome"]


def draw(*lines):
    text = "\n".join([*transcript, *lines]).replace("\n", "\r\n")
    os.write(1, f"\x1b[H\x1b[J{text}".encode())


def draw_box(typed="", footer="ready"):
    draw("", RULE, "❯ " + typed.replace("\n", "\n  "), RULE, f"  {footer}")


def read():
    keys = os.read(0, 65536).decode()
    while keys.startswith("\x1b[200~") and not keys.endswith("\x1b[201~"):
        keys += os.read(0, 65536).decode()
    return keys


def answer(prompt):
    transcript.append("\n❯ " + prompt.replace("\n", "\n  "))
    if prompt == "crash":
        sys.exit("out of memory")
    if prompt == "ask":
        draw("Run it?", "❯ 1. Yes", "  2. No")
        read()
        Path("approved").touch()
    transcript.append("\n● Skill(pdf)\n  ⎿  Loaded skill")
    if prompt == "hang":
        child = subprocess.Popen(["sleep", "600"], start_new_session=True)
        Path("pids").write_text(f"{os.getppid()} {os.getpid()} {child.pid}")
        transcript.append("\n● Half a reply")
        draw_box(footer="esc to interrupt")
        time.sleep(600)
    reply = "API Error: 500" if prompt == "fail" else f"Got {len(prompt)}.\n\n  ❯ Bye."
    transcript.append(f"\n● {reply}\n\n✻ Baked for 0s")
    draw_box()


tty.setraw(0, termios.TCSANOW)
os.write(1, b"\x1b[?2004h")
if sys.argv[1] == "trust;":
    draw("Trust this folder?", " ❯ No, exit", "   Yes, I trust this folder")
    assert read() == "\x1b[B"
    draw("Trust this folder?", "   No, exit", " ❯ Yes, I trust this folder")
    assert read() == "\r"
elif sys.argv[1] == "theme":
    draw("Choose a theme", " ❯ 1. Dark", "   2. Light")
    read()
draw_box()
while True:
    pasted = read().removeprefix("\x1b[200~").removesuffix("\x1b[201~")
    draw_box(pasted)
    assert read() == "\r"
    answer(pasted)
