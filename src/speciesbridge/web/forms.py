"""The forms that are open in browser tabs, and by question the last one that was edited and not run."""

from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from speciesbridge.staging import create_file_atomically
from speciesbridge.web.drafts import Draft
from speciesbridge.web.workspace import Workspace


class FormStore:
    """`open_drafts` is keyed by session. Saved drafts are files, since a restart changes a tab's origin."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.open_drafts: dict[str, Draft] = {}
        self.demo_upload_ids: set[str] = set()

    def list_open_uploads(self) -> set[str]:
        return {x for draft in self.open_drafts.values() for x in draft.list_upload_ids(self._workspace)}

    def save_draft(self, draft: Draft) -> None:
        """Replace the question's saved draft, unless `draft` has only the demo's files."""
        if (upload_ids := draft.list_upload_ids(self._workspace)) and upload_ids <= self.demo_upload_ids:
            return
        path = self._get_path(draft.question)
        # On a full disk, the tab still has the draft.
        with suppress(OSError), create_file_atomically(path, overwrite=True) as staged_path:
            staged_path.write_text(draft.model_dump_json(), encoding="utf-8")

    def load_draft(self, question: str) -> Draft | None:
        try:
            return Draft.model_validate_json(self._get_path(question).read_bytes())
        except OSError, ValidationError:
            return None

    def delete_draft(self, draft: Draft) -> None:
        """Delete the saved copy of `draft`, unless another tab has replaced it."""
        if self.load_draft(draft.question) == draft:
            self._get_path(draft.question).unlink()

    def _get_path(self, question: str) -> Path:
        return self._workspace.forms / f"{question}.json"
