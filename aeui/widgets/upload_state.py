"""The user's decisions on the current upload, and the rules for changing them."""

from dataclasses import dataclass, field
from typing import Any

from aecore.data import ReadOptions
from aecore.data.options import Role
from aecore.data.readers.decisions import UNIQUE_ROLES, Decision
from aecore.data.upload import Upload


@dataclass
class UploadState:
    upload_id: str
    upload: Upload
    options: ReadOptions = field(default_factory=ReadOptions)
    classes: tuple[str, ...] = ()  # of the latest valid dataset, to undo an invalid holdout
    last_edit_id: int = 0  # of the table editor

    def get_widget_key(self, name: str) -> str:
        return f"upload-{name}-{hash(self.upload_id)}"

    def set_option(self, name: str, value: Any) -> None:
        self.options = ReadOptions.model_validate(dict(self.options) | {name: value})

    def set_layout_option(self, name: str, value: Any) -> None:
        """Reset the options that name columns and classes, because those names change."""
        kept = self.options.model_dump(exclude={"label", "roles", "holdout_classes"})
        self.options, self.classes = ReadOptions.model_validate(kept | {name: value}), ()

    def set_label(self, name: str) -> None:
        """`name` is a column, a level of directories, or "" for no labels."""
        if name and self.upload.decide_roles(self.options):
            self.set_roles({name: Role.LABEL})
        else:
            self._replace_label(name)

    def set_roles(self, roles: dict[str, Role]) -> None:
        """Skip the roles that a column cannot have. A unique role moves from its former column."""
        decisions = {d.column.name: d for d in self.upload.decide_roles(self.options)}
        holders = {d.role: name for name, d in decisions.items() if d.role in UNIQUE_ROLES}
        requested = dict(self.options.roles)
        for name, role in roles.items():
            if name not in decisions or role not in decisions[name].allowed_roles:
                continue
            if (former_name := holders.get(role)) == name:
                continue
            if former_name:
                requested[former_name] = _get_fallback_role(decisions[former_name], role)
            if holders.get(Role.LABEL) == name:
                self._replace_label("")  # else another column would be inferred as the label
            holders = {other: holder for other, holder in holders.items() if holder != name}
            requested[name] = role
            if role in UNIQUE_ROLES:
                holders[role] = name
            if role is Role.LABEL:
                del requested[name]
                self._replace_label(name)
        self.set_option("roles", tuple(requested.items()))

    def _replace_label(self, name: str) -> None:
        self.set_option("label", name)
        self.set_option("holdout_classes", ())
        self.classes = ()


def _get_fallback_role(decision: Decision, former_role: Role) -> Role:
    """A former label must not become an input without being asked for."""
    is_colour = former_role is Role.LABEL and Role.COLOUR in decision.allowed_roles
    return Role.COLOUR if is_colour else Role.IGNORE
