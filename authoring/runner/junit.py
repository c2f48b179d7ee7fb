"""The report as JUnit XML. It holds no times, so that equal runs give equal bytes."""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from authoring.runner.report import Record, counts_text, explain, score_lines, skills_of
from authoring.terminal import visible

_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}
_NOT_CHARACTERS = re.compile(r"[\ufffe\uffff]")  # XML forbids them, though terminals do not mind


def junit_xml(report: Record) -> bytes:
    root = Element("testsuites", name="trigmine")
    for router in report["routers"]:
        suffix = f" [{router['router']}]" if len(report["routers"]) > 1 else ""
        for skill in skills_of(report, router):
            _add_skill(SubElement(root, "testsuite", name=_safe(skill["skill_id"] + suffix)), skill)
        if not router["tested"] or router.get("cli_error"):
            suite = SubElement(root, "testsuite", name=_safe(f"trigmine{suffix}"))
            _add_case(suite, "run", "error", router.get("cli_error") or "nothing was tested")
    for element in (root, *root):
        element.set("tests", str(len(element.findall(".//testcase"))))
        for attribute, tag in _COUNTED.items():
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
    ElementTree.indent(root)
    xml: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return xml + b"\n"


def _add_skill(suite: Element, skill: Record) -> None:
    def add_fault(name: str, tag: str, message: str, details: list[str]) -> None:
        if not skill["is_production"]:  # a draft must not turn the build red
            tag, message = "skipped", f"draft: {message}"
        _add_case(suite, name, tag, message, details)

    if skill["error"]:
        add_fault("fixture", "error", skill["error"], [])
    for row in skill["rows"]:
        name = f"{'positive' if row['is_positive'] else 'negative'}: {row['phrase']}"
        if row["failed"]:
            tag = "error" if row["verdict"] == "error" else "failure"
            add_fault(name, tag, row["reason"], explain(skill, row))
        else:
            _add_case(suite, name, None if row["passed"] else "skipped", row["reason"] or "")
        if counts := counts_text(row):
            SubElement(suite[-1], "system-out").text = counts
    if scores := score_lines(skill):
        SubElement(suite, "system-out").text = "\n".join(map(_safe, scores))


def _add_case(
    suite: Element, name: str, tag: str | None, message: str, details: list[str] | None = None
) -> None:
    case = SubElement(suite, "testcase", classname=suite.attrib["name"], name=_safe(name))
    if tag:
        SubElement(case, tag, message=_safe(message)).text = "\n".join(map(_safe, details or ()))


def _safe(text: str) -> str:
    return _NOT_CHARACTERS.sub("\N{REPLACEMENT CHARACTER}", visible(text))
