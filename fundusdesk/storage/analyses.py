"""Save what is known of a file's bytes: its analysis, stage by stage, and its review."""

from collections.abc import Mapping

from fundusdesk.analysis.outlines import UNCORRECTED, Corrections
from fundusdesk.analysis.results import Analysis, ModelUsed, StageResult
from fundusdesk.imaging.tags import Tags
from fundusdesk.storage import codec
from fundusdesk.storage.database import LISTED
from fundusdesk.storage.records import Records, now


def save_analysis(records: Records, content_id: str, analysis: Analysis) -> None:
    """A past verdict is never rewritten, unless it was a failure."""
    database, model = records.database, records.model_text(analysis.model)
    model_id = database.value("SELECT id FROM models WHERE model = ?", model) or database.value(
        "INSERT INTO models VALUES (NULL, ?) RETURNING id", model
    )
    saved = database.rows(
        "INSERT INTO analyses VALUES (?1, ?2, ?3, ?4, ?5, ?6)"
        " ON CONFLICT DO UPDATE SET model_id = ?2, screened_at = ?3,"
        " verdict = ?4, tags = ?5, fingerprint = ?6"
        " WHERE json_extract(verdict, '$.result') = 'error' RETURNING 1",
        *(content_id, model_id, now(), codec.VERDICT.text(analysis.verdict)),
        *(codec.TAGS.text(analysis.tags), analysis.fingerprint),
    )
    if saved:
        for name, result in analysis.stages.items():
            add_stage(records, content_id, name, result)


def add_stage(records: Records, content_id: str, name: str, result: StageResult) -> None:
    """To a photograph of any age. Its verdict and the stages that it has stay as they are."""
    records.database.rows(
        "INSERT OR IGNORE INTO stages VALUES (?, ?, ?, ?)",
        *(content_id, name, result.digest, result.to_bytes()),
    )


def add_stages(records: Records, content_id: str, stages: Mapping[str, StageResult]) -> None:
    """Those that it lacks, unless it has been deleted meanwhile. Lost ones can be made again."""
    database = records.database
    with records.transaction(durable=False):
        if database.value("SELECT 1 FROM analyses WHERE content_id = ?", content_id):
            had = database.column("SELECT name FROM stages WHERE content_id = ?", content_id)
            for name in stages.keys() - had:
                add_stage(records, content_id, name, stages[name])


def save_corrections(records: Records, content_id: str, corrections: Corrections) -> None:
    query = "INSERT OR REPLACE INTO corrections VALUES (?, ?)"
    records.database.rows(query, content_id, codec.CORRECTIONS.text(corrections))


def corrections_of(records: Records, content_id: str) -> Corrections:
    query = "SELECT corrections FROM corrections WHERE content_id = ?"
    text = records.database.value(query, content_id)
    return codec.CORRECTIONS.read(text) if text else UNCORRECTED


def save_tags(records: Records, content_id: str, tags: Tags) -> None:
    query = "UPDATE analyses SET tags = ? WHERE content_id = ?"
    records.database.rows(query, codec.TAGS.text(tags), content_id)


def any_reviewed(records: Records, photograph_ids: list[int]) -> bool:
    """A note is enough."""
    query = f"SELECT 1 FROM photographs JOIN reviews USING (content_id) WHERE id IN {LISTED}"
    return bool(records.database.value(f"{query} LIMIT 1", photograph_ids))


def models_used(records: Records, photograph_ids: list[int]) -> list[ModelUsed]:
    texts = records.database.column(
        "SELECT model FROM models WHERE id IN (SELECT model_id"
        f" FROM photographs JOIN analyses USING (content_id) WHERE id IN {LISTED})",
        photograph_ids,
    )
    return list(map(codec.read_model, texts))


def untidy_copies(records: Records) -> list[int]:
    """Photographs whose viewing copy is bulky, or may be a reduced one from version 1."""
    query = "SELECT id FROM untidy_copies JOIN photographs USING (content_id) ORDER BY id DESC"
    return records.database.column(query)


def mark_untidy(records: Records, content_id: str) -> None:
    with records.transaction(durable=False):
        records.database.rows("INSERT OR IGNORE INTO untidy_copies VALUES (?)", content_id)


def mark_tidy(records: Records, content_id: str) -> None:
    with records.transaction(durable=False):
        records.database.rows("DELETE FROM untidy_copies WHERE content_id = ?", content_id)
