"""Log records, from OTLP or Loki: Claude Code's events, or OBS rows as the body."""

from pathlib import Path
from tempfile import TemporaryDirectory

import orjson

from miner.logs.adapter import OTHER_KIND, Reading
from miner.logs.content import Content
from miner.logs.obs import OBS
from miner.logs.telemetry import claude
from miner.logs.telemetry.signals import Signal
from miner.logs.telemetry.values import Row, decoded
from miner.query import ReadOptions


class Collector:
    """Counts each row of a file once."""

    def __init__(self, options: ReadOptions) -> None:
        self.reading = Reading()
        self.is_recognised = False
        self._options = options
        self._obs_rows: list[bytes] = []

    def add_log(self, body: object, attributes: Row, time: int | None) -> None:
        row = decoded(body)
        if isinstance(row, dict) and str(row.get("kind")).startswith("cuo."):
            self.is_recognised = True
            self._add_obs(row)
        elif name := claude.event_name(body, attributes):
            self.add(claude.from_event(name, attributes, time))
        else:
            self.add_foreign()

    def add(self, signal: Signal | None) -> None:
        """A row of a known source; None if it says nothing about routing."""
        self.is_recognised = True
        if signal:
            self.reading.records.append(signal)
        else:
            self.add_foreign()

    def add_foreign(self) -> None:
        self.reading.left_out[OTHER_KIND] += 1

    def _add_obs(self, row: Row) -> None:
        try:
            self._obs_rows.append(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))
        except orjson.JSONEncodeError:
            self.add_foreign()

    def finish(self) -> Reading:
        if self._obs_rows:
            self.reading.records += self._obs_requests()
        return self.reading

    def _obs_requests(self) -> list[Row]:
        """Through the OBS adapter's own SQL, so that its rules are written once."""
        from miner.store.database import connect

        with TemporaryDirectory(prefix="trigmine-") as folder, connect(Path(folder)) as db:
            path = Path(folder, "obs.jsonl")
            with path.open("wb") as file:
                file.writelines(self._obs_rows)
            content = Content(path, path, line_bytes=max(map(len, self._obs_rows)) + 1024)
            selection = OBS.select(content, self._options)
            columns = ", ".join(selection.columns.values())
            rows = db.execute(f"SELECT {columns} FROM {selection.source}").fetchall()
        return [dict(zip(selection.columns, row, strict=True)) for row in rows]
