"""The choice of a group column, and the assignment of its values to arms by clicking."""

from functools import partial

import pandas as pd
from htmltools import TagChild, tags
from shiny import reactive, ui

from speciesbridge.model.design import Contrast
from speciesbridge.web.drafts import FieldValues
from speciesbridge.web.messages import UNASSIGNED_LABEL, FormError, get_label
from speciesbridge.web.questions import CASE_CONTROL_ARMS, OPTIONAL_ARMS, Role
from speciesbridge.web.views.controls import deduplicate_changes
from speciesbridge.web.views.fields import Fields


class GroupFields:
    """The fields `group` and `role.arms`. Without a sheet, the values are the sample names."""

    def __init__(self, fields: Fields, role: Role) -> None:
        self._fields, self._role, self.has_arms = fields, role, bool(role.arms)
        self._sheet: reactive.Value[pd.DataFrame | None] = reactive.Value(None, name="sheet")
        self._contrast: reactive.Value[Contrast | None] = reactive.Value(None, name="contrast")
        if role.arms:
            self._get_columns = deduplicate_changes(lambda: (self._sheet() is None, self._list_columns()))
            self._get_levels = deduplicate_changes(self._count_levels)
            fields.serve_control("group", self._build_column_control)
            for arm in role.arms:
                fields.serve_control(arm, partial(self._build_arm_control, arm))

    def set_sheet(self, sheet: pd.DataFrame | None, contrast: Contrast | None) -> None:
        """Offer the columns of `sheet`, and preselect the groups of `contrast`."""
        self._sheet.set(sheet)
        self._contrast.set(contrast if self._role.arms == CASE_CONTROL_ARMS else None)

    def get_values(self) -> FieldValues:
        """Return the column and each arm's values, without those that no sample has."""
        if (column := self._get_column()) is None:
            return self._fields.get_values(["group", *self._role.arms] if self._role.arms else [])
        levels = set(column)
        arms: FieldValues = {
            arm: values
            for arm in self._role.arms
            if (values := [value for value in self._fields.get_value(arm) or () if value in levels])
        }
        return {"group": str(column.name), **arms} if arms else {}

    def get_labels(self) -> pd.Series | None:
        """Return the label of each sample's arm, or None if no sample is assigned."""
        column, values = self._get_column(), self.get_values()
        if column is None or not values:
            return None
        arms = {arm: levels for arm, levels in values.items() if isinstance(levels, list)}
        return column.map({x: get_label(arm) for arm in arms for x in arms[arm]}).fillna(UNASSIGNED_LABEL)

    def find_error(self) -> FormError | None:
        """Require every arm wherever groups will be used, so that a run uses no group that the form hides."""
        values = self.get_values()
        if self._get_column() is not None and (values or self._role.needs_groups or self._contrast()):
            for arm in self._role.arms:
                if arm not in values and arm not in OPTIONAL_ARMS:
                    return FormError(
                        message=f"Select at least one value for “{get_label(arm)}”.", parameter=arm
                    )
        return None

    def _list_columns(self) -> list[str]:
        sheet = self._sheet()
        return [] if sheet is None else [str(name) for name in sheet]

    def _get_column(self) -> pd.Series | None:
        sheet, contrast = self._sheet(), self._contrast()
        if sheet is None or not self._role.arms:
            return None
        min_count = len(set(self._role.arms) - set(OPTIONAL_ARMS))
        varied = [name for name in sheet if min_count <= sheet[name].nunique() < len(sheet)]
        candidates = [self._fields.get_value("group"), contrast and contrast.column, *varied, "sample"]
        name = next(name for name in candidates if name == "sample" or name in self._list_columns())
        return sheet.index.to_series(name="sample") if name == "sample" else sheet[name]

    def _count_levels(self) -> tuple[str, dict[str, int]] | None:
        if (column := self._get_column()) is None:
            return None
        return str(column.name), column[column != ""].value_counts(sort=False).to_dict()

    def _build_column_control(self) -> TagChild:
        _, columns = self._get_columns()
        with reactive.isolate():
            column = self._get_column()
        if column is None:
            return None
        if not columns:
            return tags.div(
                "Without a sheet, click the samples of each group. Shift+click selects a range.",
                class_="help",
            )
        choices = {name: name for name in columns} | {"sample": "Sample names (assign by clicking)"}
        return ui.input_select("group", get_label("group"), choices, selected=str(column.name))

    def _build_arm_control(self, arm: str) -> TagChild:
        if (levels := self._get_levels()) is None:
            return None
        column, counts = levels
        with reactive.isolate():
            values, contrast = self.get_values(), self._contrast()
        selected = values.get(arm)
        if not values and contrast and contrast.column == column:
            selected = list(contrast.numerator if arm == "case" else contrast.denominator)
        choices = {
            level: tags.span(level, tags.small(count) if column != "sample" else None)
            for level, count in sorted(counts.items())
        }
        label = get_label(arm) + (" (optional)" if arm in OPTIONAL_ARMS else "")
        checked = selected if isinstance(selected, list) else []
        return ui.input_checkbox_group(arm, label, choices, selected=checked, width="100%").add_class("arm")
