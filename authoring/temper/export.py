"""A skill's trees as an Agent Skill folder: plain Python, its tests, and prose that calls it."""

import ast
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from time import gmtime, strftime

from jinja2 import Environment, PackageLoader, StrictUndefined

from authoring.catalog.skills import SKILL_FILE
from authoring.catalog.workspace import Workspace
from authoring.files import read_text
from authoring.fixtures.lint.checks.skill_file import MAX_NAME_LENGTH
from authoring.temper.check import check_decision, require_allowed, witnesses
from authoring.temper.decisions import ORIGINAL, OWN_FOLDER, Decision, Subject
from authoring.temper.models import Model
from authoring.temper.probes import Probes
from authoring.temper.results import TemperedSkill
from authoring.temper.roles import Weaving, weaver_prompt
from authoring.temper.trees import LABEL, Case, Tree, cases_text, json_of, tree_text
from authoring.wording import Json, plural, visible
from miner.drafts import replacing
from miner.errors import TrigmineError

Overwrite = bool | Callable[[str], bool]

_NOT_COPIED = {".git", ".venv", ".pytest_cache", "node_modules", "__pycache__"}
_TEMPLATES = Environment(
    loader=PackageLoader("authoring.temper"),
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
# In code, a text is either a `literal` or a `line` after a `#`, and so cannot become code.
_TEMPLATES.filters |= {"literal": repr, "line": lambda text: visible(" ".join(str(text).split()))}


def export_skill(
    workspace: Workspace, subject: Subject, output: Path, overwrite: Overwrite, weaver: Model | None
) -> TemperedSkill:
    skill, decisions = subject.skill, subject.decisions
    title = skill.id.rpartition(":")[2] if skill else output.resolve().name  # without its plugin
    folder = output if output.resolve().name == title else output / title
    if skill and skill.folder.resolve() in folder.resolve().parents:
        raise TrigmineError(f"{output} is inside the skill itself. Name a folder outside it.")
    copies = _files_of(skill.folder) if skill else {}
    written: dict[str, str | None] = {}
    schemas = {}
    for decision in decisions:
        tree, path = decision.tree, workspace.show_path(decision.path)
        require_allowed(decision)
        findings = check_decision(workspace, decision).findings
        workspace.warn(*(f"{path}: {finding}" for finding in findings))
        cases = [tree.scored(case) for case in decision.cases()]
        schemas[tree.fn_name] = schema_of(tree, cases)
        written |= _decision_files(decision, cases, schemas[tree.fn_name])

    trees = [decision.tree for decision in decisions]
    contract = _render("contract.md", trees=trees, schemas=schemas)
    if subject.prose_path:
        copies[ORIGINAL.as_posix()] = subject.prose_path
    elif weaver:
        raise TrigmineError(f"--woven rewrites a {SKILL_FILE}, and there is none beside the tree.")
    frontmatter = _frontmatter(workspace, subject, folder)
    steps = dict.fromkeys(step for tree in trees for step in tree.generative_steps)
    written[SKILL_FILE] = frontmatter + _render(
        "skill.md",
        title=title,
        contract=contract,
        steps=steps,
        original=subject.prose_path and ORIGINAL.as_posix(),
    )

    contents: dict[str, bytes | None] = {name: path.read_bytes() for name, path in copies.items()}
    contents |= {name: text.encode() if text else None for name, text in written.items()}
    _require_room(folder, contents, overwrite)
    if weaver and subject.prose_path:
        weaver.require_consent(1, "to rewrite the prose")
        woven = weaver.ask(Weaving, weaver_prompt(read_text(subject.prose_path), contract))
        body = "\n\n".join(filter(None, map(str.strip, (woven.before, contract, woven.after))))
        contents[SKILL_FILE] = f"{frontmatter}\n{body}\n".encode()
    for name, data in contents.items():  # SKILL.md is last: the original is safe by then
        if data is None:
            (folder / name).unlink(missing_ok=True)
        elif not (folder / name).is_file() or (folder / name).read_bytes() != data:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with replacing(folder / name) as draft:
                draft.write_bytes(data)
                if name in copies:
                    shutil.copymode(copies[name], draft)
    return TemperedSkill(folder, tuple(sorted(n for n, d in contents.items() if d is not None)))


def schema_of(tree: Tree, cases: list[Case]) -> Json:
    """The function's input, as a JSON Schema. Undeclared types are inferred from their use."""
    probes = Probes([tree], cases)
    declared = {feature.name: feature for feature in tree.feature_schema}
    properties: dict[str, Json] = {}
    for name in tree.features:
        properties[name] = {"type": [*probes.types[name], "null"]}
        if feature := declared.get(name):
            properties[name]["description"] = feature.meaning
        if feature and feature.values and feature.type == "string":
            properties[name]["enum"] = [*feature.values, None]
        elif probes.types[name] == ["string"] and probes.texts[name]:
            properties[name]["examples"] = probes.texts[name]
    return {"title": tree.fn_name, "type": "object", "properties": properties}


def _decision_files(decision: Decision, cases: list[Case], schema: Json) -> dict[str, str | None]:
    """None stands for a file that must not be left from an earlier export."""
    tree, name = decision.tree, decision.tree.fn_name
    argument = "features"
    while argument in tree.features:
        argument += "_"
    script = _render(
        "function.py",
        tree=tree,
        argument=argument,
        # Not the clock: a second export must find nothing to replace.
        generated_at=tree.generated_at or timestamp(decision.path.stat().st_mtime),
        nodes=zip(tree.nodes, map(ast.unparse, tree.conditions()), strict=True),
    )
    inputs = [*(case.input for case in cases), *witnesses(tree)]
    locked = [(one, outcome) for one in inputs if (outcome := tree.predict(one)) is not None]
    ratified = [(case.input, case.expected) for case in cases if case.status == "ratified"]
    label = LABEL if tree.outcome_match == "label" else None
    ratified_test = _render("test.py", name=name, cases=ratified, is_lock=False, label=label)
    return {
        f"scripts/{name}.py": script,
        f"scripts/test_{name}.py": _render(
            "test.py", name=name, cases=locked, is_lock=True, label=None
        ),
        f"scripts/test_{name}_ratified.py": ratified_test if ratified else None,
        f"assets/{name}.schema.json": json_of(schema, indent=2) + "\n",
        f"assets/{name}.tree.json": tree_text(tree.but(unfinished_run=None)),
        f"assets/{name}.validation.jsonl": cases_text(cases),
    }


def timestamp(seconds: float | None = None) -> str:
    return strftime("%Y-%m-%dT%H:%M:%SZ", gmtime(seconds))


def _frontmatter(workspace: Workspace, subject: Subject, folder: Path) -> str:
    """A skill's own is kept as it is, so that the skill fires as before."""
    if subject.skill and subject.skill.block:
        return f"---\n{subject.skill.block.source}---\n".replace("\r\n", "\n")
    typed = folder.resolve().name
    name = "-".join(re.findall(r"[^\W_]+", typed.lower()[:MAX_NAME_LENGTH])) or "skill"
    if name != typed:
        workspace.warn(f"{typed} is not a skill's name. For lint to pass, rename it to {name}.")
    topics = ", ".join(decision.tree.fn_name.replace("_", " ") for decision in subject.decisions)
    description = json_of(visible(subject.description or f"Decides by fixed rules: {topics}."))
    # A draft, since it has no fixture: trigger phrases come from people.
    return f'---\nname: "{name}"\ndescription: {description}\nmetadata:\n  status: draft\n---\n'


def _files_of(skill: Path) -> dict[str, Path]:
    """Without the working trees, and without what a link leads to outside the skill."""
    found = {path.relative_to(skill): path for path in sorted(skill.rglob("*")) if path.is_file()}
    return {
        name.as_posix(): path
        for name, path in found.items()
        if name.parts[0] not in (OWN_FOLDER, SKILL_FILE, SKILL_FILE.lower())
        and _NOT_COPIED.isdisjoint(name.parts)
        and path.resolve().is_relative_to(skill.resolve())
    }


def _require_room(folder: Path, contents: dict[str, bytes | None], overwrite: Overwrite) -> None:
    there = (name for name in sorted(contents) if (folder / name).exists())
    if changed := [name for name in there if (folder / name).read_bytes() != contents[name]]:
        action = f"replace {plural(len(changed), 'file')} in {folder} ({', '.join(changed)})"
        if (overwrite(action) if callable(overwrite) else overwrite) is not True:
            raise TrigmineError(
                f"This would {action}. Nothing was written. Name another folder, or pass --yes."
            )


def _render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(f"{template}.jinja").render(values)
