"""What a private call released, as plain frozen data."""

from dataclasses import dataclass

from ..state import stored

# The neighbour relations, and what each protects. The second promise includes the first.
SENSITIVE_COLUMN, WHOLE_ROW = "sensitive column", "whole row"
PROTECTED = {
    SENSITIVE_COLUMN: "one row's sensitive value; X and y are not protected",
    WHOLE_ROW: "one whole row: its features, label and group; the number of rows is public",
}


@stored("release")
@dataclass(frozen=True)
class Release:
    """One use of the protected values, with its part of the call's epsilon."""

    name: str
    mechanism: str
    epsilon: float
    sensitivity: float | None


@stored("privacy record")
@dataclass(frozen=True)
class PrivacyRecord:
    """The promise that a result carries.

    `relation` says what two neighbouring data sets differ in, and `protected` says it in words.
    `asserted` means that the values were randomised elsewhere, on the caller's word, and that
    nothing was spent. `void` means that `noise_seed` was set, so anyone who has the object or
    the seed can remove the noise, or that a loaded model rests on a fair `estimator`.
    """

    epsilon: float
    releases: tuple[Release, ...]
    asserted: bool = False
    void: bool = False
    delta: float = 0.0
    protected: str = PROTECTED[SENSITIVE_COLUMN]
    relation: str = SENSITIVE_COLUMN

    def __str__(self) -> str:
        lines = [f"Privacy: epsilon={self.epsilon:g}, delta={self.delta:g}, for {self.protected}."]
        lines += [f"  {r.name}: {r.mechanism}, epsilon={r.epsilon:g}" for r in self.releases]
        if self.asserted:
            lines.append("  Asserted by the caller and not checked; nothing was spent.")
        if self.void:
            lines.append("  The promise is VOID: noise_seed is set, or estimator saw the groups.")
        return "\n".join(lines)
