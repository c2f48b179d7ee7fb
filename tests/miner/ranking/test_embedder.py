import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from miner.errors import ModelError
from miner.ranking.embeddings import Embedder
from miner.ranking.encoder import Encoder
from miner.ranking.model_files import DEFAULT_MODEL
from tests.support import obs_row, run_cli, run_json, run_process, write_log, write_skill

MEANINGS = [["refund", "reimburse", "repay"], ["weather", "rain", "forecast"], ["poem"]]
COMMIT = "751bff37182d3f1213fa05d7196b954e230abad9"
PHRASES = ["refund", "reimburse", "rain forecast", "rain poem unheard"]


def write_model(folder, meanings=MEANINGS, weights=None):
    """A model in which each list of words shares an axis, and unknown words share the last."""
    words = [*(word for meaning in meanings for word in meaning), "[UNK]"]
    axes = [*(axis for axis, meaning in enumerate(meanings) for _ in meaning), len(meanings)]
    table = np.eye(len(meanings) + 1, dtype=np.float32)[axes]
    table[-1] *= 0.1
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["tokens"])],
        "tiny",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["batch", "length"])],
        [helper.make_tensor_value_info("tokens", TensorProto.FLOAT, ["batch", "length", None])],
        [numpy_helper.from_array(table, "table")],
    )
    folder.mkdir(exist_ok=True)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    apart = {"save_as_external_data": True, "location": weights, "size_threshold": 0}
    onnx.save(model, folder / "model.onnx", **(apart if weights else {}))
    vocabulary = {word: number for number, word in enumerate(words)}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder


@pytest.fixture
def model(tmp_path):
    return write_model(tmp_path / "model")


@pytest.fixture
def encoded(monkeypatch):
    """The phrases that reach the model."""
    phrases, encode = [], Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda self, p: phrases.append(p) or encode(self, p))
    return phrases


def vector_file():
    (path,) = Path(os.environ["TRIGMINE_CACHE_DIR"]).rglob("*.vectors")
    return path


def test_a_vector_is_the_mean_of_the_tokens_at_unit_length(model):
    vectors = Embedder(model)(["refund", "repay rain", "refund"])
    half = 0.5**0.5
    np.testing.assert_allclose(vectors, [[1, 0, 0, 0], [half, half, 0, 0], [1, 0, 0, 0]], 1e-6)


def test_odd_input_still_gives_vectors(model):
    embed = Embedder(model)
    assert embed([]).shape == (0, 4)
    assert np.isfinite(embed(["", "\0", "\ud83d", "rain " * 100_000])).all()


def test_a_vector_depends_on_neither_its_batch_nor_the_cache(model):
    alone = b"".join(Embedder(model, use_cache=False)([phrase]).tobytes() for phrase in PHRASES)
    assert not list(Path(os.environ["TRIGMINE_CACHE_DIR"]).iterdir())
    assert Embedder(model)(PHRASES).tobytes() == Embedder(model)(PHRASES).tobytes() == alone


def test_only_new_phrases_are_embedded_and_show_progress(model, encoded):
    steps = []
    Embedder(model)(PHRASES[:3], lambda step, done: steps.append(step))
    assert steps == ["Embedding new phrases"]
    encoded.clear()
    Embedder(model)(PHRASES)
    assert encoded == [PHRASES[3:]]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"not a database" * 100,
        lambda data: data[: len(data) // 2],
        lambda data: data.replace(np.float32(1).tobytes(), np.float32(7).tobytes()),
    ],
    ids=["overwritten", "cut short", "a changed number"],
)
def test_a_damaged_cache_is_rebuilt(model, encoded, damage):
    expected = Embedder(model)(PHRASES).tobytes()
    vector_file().write_bytes(damage(vector_file().read_bytes()))
    assert Embedder(model)(PHRASES).tobytes() == expected
    encoded.clear()
    assert Embedder(model)(PHRASES).tobytes() == expected
    assert not encoded


def test_concurrent_runs_agree(model):
    phrases = [f"{PHRASES[n % 4]} {n}" for n in range(600)]
    with ThreadPoolExecutor(3) as pool:
        results = set(pool.map(lambda _: Embedder(model)(phrases).tobytes(), range(3)))
    assert results == {Embedder(model, use_cache=False)(phrases).tobytes()}


@pytest.mark.parametrize("name", ["model.onnx", "tokenizer.json"])
def test_a_missing_or_broken_file_is_named(model, name):
    (model / name).write_text("version https://git-lfs")
    with pytest.raises(ModelError, match=f"{name}: not usable.*semantic_model"):
        Embedder(model)
    (model / name).unlink()
    with pytest.raises(ModelError, match=f"not an ONNX model.*{name}"):
        Embedder(model)


@pytest.fixture
def project(model):
    """`reimburse` got no route, and shares no wording with the skill that it means."""
    write_skill("skills", "billing", positives=["refund", "refund order", "repay"], negatives=[])
    write_skill("skills", "sky", positives=["weather", "forecast", "rain today"], negatives=[])
    endings = ["today", "for shoes", "last month", "on my card", "in full", "quickly now"]
    rows = [obs_row(f"refund {ending}", "billing") for ending in endings]
    rows += [obs_row(f"weather {ending}", "sky") for ending in endings]
    rows += [obs_row(phrase, None) for phrase in ("reimburse", "poem", "sing loudly")]
    write_log("logs/log.jsonl", rows)
    Path("trigmine.yaml").write_text("semantic_model: model\n")


def missed(*options):
    (skill,) = run_json("suggest", "billing", *options)["skills"]
    return [candidate["phrase"] for candidate in skill["candidates"]["missed"]]


def test_meaning_finds_a_miss_that_wording_cannot(project):
    assert "reimburse" not in missed("--no-semantic")
    assert missed("--semantic")[0] == "reimburse"


def test_the_listing_is_the_same_without_the_cache(project):
    call = ("suggest", "--all", "--json", "--semantic")
    assert run_cli(*call).stdout == run_cli(*call).stdout == run_cli(*call, "--no-cache").stdout


def test_a_changed_model_folder_is_noticed(project, model):
    assert missed("--semantic")[0] == "reimburse"
    write_model(model, [["refund", "poem", "repay"], MEANINGS[1], ["reimburse"]])
    assert missed("--semantic")[0] == "poem"


def test_a_model_folder_is_relative_to_the_config(project, monkeypatch):
    monkeypatch.chdir("logs")
    assert missed("--semantic")[0] == "reimburse"


def test_a_missing_folder_stops_only_semantic_runs(project):
    Path("trigmine.yaml").write_text("semantic_model: ./gone\n")
    assert run_cli("suggest", "billing").exit_code == 0
    result = run_cli("suggest", "billing", "--semantic")
    assert result.exit_code == 2
    assert "gone: no such folder" in result.stderr


@pytest.fixture
def hub(model, tmp_path, monkeypatch):
    """A local stand-in for the hub. Gives each path that was asked for, with the headers."""
    asked = []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append((self.path, self.headers))
            names = ["acme/tiny", DEFAULT_MODEL]
            names += ["acme/private"] * (self.headers["Authorization"] == "Bearer made-up")
            is_known = self.path.startswith(tuple(f"/{name}/resolve/" for name in names))
            file = model / self.path.split("/", 5)[-1]
            data = file.read_bytes() if is_known and file.is_file() else b""
            self.send_response(200 if data else 404 if is_known else 401)
            if not data:
                self.send_header("X-Error-Code", "EntryNotFound" if is_known else "RepoNotFound")
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", sha256(data).hexdigest())
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            return data

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        for name in [name for name in os.environ if name.startswith("HF_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        monkeypatch.setenv("HF_TOKEN", "made-up")
        monkeypatch.setenv("TRIGMINE_ALLOW", "semantic_model")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield asked
        server.shutdown()


def test_a_model_is_downloaded_once_and_then_needs_no_network(project, hub):
    Path("trigmine.yaml").write_text("semantic_model: acme/tiny\n")
    first = run_process("suggest", "billing", "--semantic", "--json")
    assert first.returncode == 0
    assert hub
    hub.clear()
    assert run_process("suggest", "billing", "--semantic", "--json").stdout == first.stdout
    assert not hub


def move_to_onnx_folder(model):
    (model / "onnx").mkdir()
    for file in [*model.glob("model.*"), *model.glob("*.bin")]:
        file.rename(model / "onnx" / file.name)


def test_the_default_model_is_requested_anonymously_at_a_pinned_commit(project, model, hub):
    Path("trigmine.yaml").unlink()
    move_to_onnx_folder(model)
    (model / "onnx/model.onnx").rename(model / "onnx/model_quantized.onnx")
    assert run_process("gaps", "--all", "--semantic").returncode == 0
    files = ("tokenizer.json", "onnx/model_quantized.onnx")
    assert {path for path, _ in hub} == {f"/{DEFAULT_MODEL}/resolve/{COMMIT}/{f}" for f in files}
    assert {(sent["User-Agent"], sent["Authorization"]) for _, sent in hub} == {("trigmine", None)}


def test_the_default_model_is_found_if_its_commit_was_fetched_as_main(project, hub):
    Path("trigmine.yaml").unlink()
    code = f"""from huggingface_hub import hf_hub_download
for name in ("tokenizer.json", "model.onnx"): hf_hub_download("{DEFAULT_MODEL}", name)"""
    subprocess.run([sys.executable, "-c", code], check=True)
    hub.clear()
    assert review_answering(False) == ["review", "meaning"]
    assert not hub


@pytest.mark.parametrize(("name", "needs_token"), [("acme/tiny", False), ("acme/private", True)])
def test_a_token_is_sent_only_for_a_model_that_needs_it(project, hub, name, needs_token):
    Path("trigmine.yaml").write_text(f"semantic_model: {name}\n")
    assert run_process("gaps", "--all", "--semantic").returncode == 0
    assert any(sent["Authorization"] for _, sent in hub) == needs_token


@pytest.mark.parametrize("weights", ["model.onnx_data", "weights.bin"])
def test_weights_beside_the_network_are_fetched_too(project, model, hub, weights):
    move_to_onnx_folder(write_model(model, weights=weights))
    Path("trigmine.yaml").write_text("semantic_model: acme/tiny\n")
    assert run_process("gaps", "--all", "--semantic").returncode == 0
    next(Path("hub").rglob(weights)).unlink()  # as an interrupted download leaves it
    assert run_process("gaps", "--all", "--semantic", "--no-cache").returncode == 0


def test_the_error_for_an_unknown_model_says_what_to_do(project, hub):
    Path("trigmine.yaml").write_text("semantic_model: acme/typo\n")
    result = run_process("suggest", "billing", "--semantic")
    assert result.returncode == 2
    assert "Could not download the model acme/typo" in result.stderr
    assert "set `semantic_model` to a folder" in result.stderr


def review_answering(answer):
    """Run a review in a separate process, since the hub's client reads its settings only once."""
    code = (
        "import trigmine\n"
        f"project = trigmine.Project(ask=lambda question: print(question) or {answer})\n"
        "project.gaps()\nproject.suggest()\nprint('review')\nproject.review('billing')\n"
        "print(project.workspace.ranking, *project.warnings)"
    )
    return subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()


def test_only_a_review_offers_the_model_and_a_no_is_remembered(project, hub):
    Path("trigmine.yaml").unlink()
    start, question, ranking = review_answering(False)
    assert (start, ranking) == ("review", "wording")
    assert "all-MiniLM-L6-v2 (23 MB) from http://127.0.0.1" in question
    assert review_answering(True) == ["review", "wording"]
    assert not hub


def test_after_a_yes_the_model_is_used_unless_turned_off(project, hub):
    Path("trigmine.yaml").write_text("semantic_model: acme/tiny\n")
    assert review_answering(True)[-1] == "meaning"
    assert "Ranked by meaning." in run_process("suggest", "billing").stdout


def test_a_failed_optional_download_falls_back_to_wording(project, hub):
    Path("trigmine.yaml").write_text("semantic_model: acme/typo\n")
    assert review_answering(True)[-1].startswith("wording Ranking by wording")


@pytest.mark.parametrize(
    ("setting", "options", "ranking"),
    [
        ("", [], "meaning"),
        ("semantic: false", [], "wording"),
        ("semantic: false", ["--semantic"], "meaning"),
        ("semantic: true", ["--no-semantic"], "wording"),
    ],
)
def test_an_option_wins_over_the_setting(project, setting, options, ranking):
    Path("trigmine.yaml").write_text(f"semantic_model: model\n{setting}\n")
    assert run_json("suggest", "billing", *options)["ranking"] == ranking


def test_finding_no_model_imports_nothing_heavy():
    code = (
        "import sys, trigmine\nassert trigmine.Project().workspace.ranking == 'wording'\n"
        "print(*{'onnxruntime', 'tokenizers', 'numpy', 'tqdm', 'httpx'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "\n"
