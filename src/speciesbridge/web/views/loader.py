"""The previews of a dataset's current values, loaded in a thread so that no session blocks."""

import asyncio
import json
from collections.abc import Callable
from typing import NamedTuple

from shiny import reactive
from shiny.session import session_context

from speciesbridge.errors import InputError
from speciesbridge.web.drafts import FieldValues, resolve_data, resolve_dataset_options
from speciesbridge.web.messages import to_form_error
from speciesbridge.web.preview import Preview, build_preview
from speciesbridge.web.questions import FILTER_FIELDS, Role
from speciesbridge.web.workspace import Workspace


class Previews(NamedTuple):
    """`unfiltered` ignores the filters, whose choices it supplies."""

    values: FieldValues
    filtered: Preview
    unfiltered: Preview


class PreviewLoader:
    """Loads whenever the reactive `get_values` changes. It is empty without data."""

    def __init__(self, get_values: Callable[[], FieldValues], role: Role, workspace: Workspace) -> None:
        self._get_values, self._role, self._workspace = get_values, role, workspace
        self._cache: dict[str, Preview] = {}
        self.previews = reactive.Value(Previews({}, Preview(), Preview()), name="previews")
        with session_context(None):  # a load may end after its module was destroyed
            self._task = reactive.ExtendedTask(self._load_in_thread)
        reactive.effect(priority=2)(self._synchronize_task)

    def is_loading(self) -> bool:
        return self._task.status() == "running" or self._get_values() != self.previews().values

    def reload_dataset(self) -> None:
        self._task.invoke(self._get_values())

    def _synchronize_task(self) -> None:
        values, status = self._get_values(), self._task.status()
        if status == "success":
            self.previews.set(self._task.value())
        with reactive.isolate():
            if status != "running" and values != self.previews().values:
                self._task.invoke(values)

    async def _load_in_thread(self, values: FieldValues) -> Previews:
        filtered = await asyncio.to_thread(self._load_preview, values)
        unfiltered_values = {name: value for name, value in values.items() if name not in FILTER_FIELDS}
        if unfiltered_values == values:
            return Previews(values, filtered, filtered)
        return Previews(values, filtered, await asyncio.to_thread(self._load_preview, unfiltered_values))

    def _load_preview(self, values: FieldValues) -> Preview:
        key = json.dumps(values, sort_keys=True)
        if not values or key in self._cache:
            return self._cache.get(key, Preview())
        try:
            data = resolve_data(values, self._workspace)
            options = resolve_dataset_options(values, self._role, self._workspace)
        except InputError as error:
            return Preview(error=to_form_error(error, self._workspace))
        preview = build_preview(data, options, self._workspace, accepts_table=self._role.accepts_table)
        if preview.error is None:  # a download may succeed on the next attempt
            self._cache[key] = preview
        return preview
