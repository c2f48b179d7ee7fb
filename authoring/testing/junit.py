"""JUnit XML, with the attributes that junit-10.xsd allows."""

import re
from collections.abc import Iterable
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from authoring.state.outcomes import Outcome
from authoring.wording import visible

_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}
_NOT_CHARACTERS = re.compile(r"[\ufffe\uffff]")  # XML forbids them, though terminals accept them


class JUnitSuite:
    def __init__(self, name: str) -> None:
        self.element = Element("testsuite", name=_safe(name))

    def add(self, name: str, tag: str | None, message: str, details: Iterable[str] = ()) -> Element:
        """`tag` is failure, error, skipped, or None for a pass."""
        suite = self.element
        case = SubElement(suite, "testcase", classname=suite.attrib["name"], name=_safe(name))
        if tag:
            SubElement(case, tag, message=_safe(message)).text = "\n".join(map(_safe, details))
        return case

    def add_outcome(self, name: str, outcome: Outcome) -> Element:
        """A failure that does not fail the run must not turn the build red."""
        tag = {"pass": None, "fail": "failure", "error": "error"}.get(outcome.verdict, "skipped")
        message = outcome.reason or next(iter(outcome.details), "")
        if outcome.failed and outcome.exemption:
            tag, message = "skipped", f"{outcome.exemption}: {message}"
        return self.add(name, tag, message, outcome.details)


def add_output(element: Element, lines: Iterable[str]) -> None:
    if text := "\n".join(map(_safe, lines)):
        SubElement(element, "system-out").text = text


def junit_xml(suites: Iterable[JUnitSuite]) -> bytes:
    root = Element("testsuites", name="trigmine")
    root.extend([suite.element for suite in suites])
    for element in (root, *root):
        element.set("tests", str(len(element.findall(".//testcase"))))
        for attribute, tag in _COUNTED.items():
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
    del root.attrib["skipped"]
    ElementTree.indent(root)
    xml: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return xml + b"\n"


def _safe(text: str) -> str:
    return _NOT_CHARACTERS.sub("\N{REPLACEMENT CHARACTER}", visible(text))
