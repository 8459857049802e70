"""What a private call released, as plain frozen data."""

from dataclasses import dataclass

from ..storage.state import stored

# The neighbour relations, and what each protects. The second promise includes the first.
SENSITIVE_COLUMN, WHOLE_ROW = "sensitive column", "whole row"
PROTECTED = {
    SENSITIVE_COLUMN: "one row's sensitive value; X and y are not protected",
    WHOLE_ROW: "one whole row: its features, label and group; the number of rows is public",
}
# What a charge may promise, the weakest first. A void one, as with `noise_seed`, protects nothing.
VOID = "void"
RELATIONS = (VOID, SENSITIVE_COLUMN, WHOLE_ROW)


@stored("release")
@dataclass(frozen=True)
class Release:
    """One use of the protected values, as `PrivacyRecord.releases` lists it.

    Attributes
    ----------
    name : str
        What was released.
    mechanism : str
        The mechanism that added the noise.
    epsilon : float
        Its part of the call's epsilon.
    sensitivity : float or None
        How far one person can move the released value, where the mechanism has such a figure.
    """

    __module__ = "fairlearn_plugin.privacy"

    name: str
    mechanism: str
    epsilon: float
    sensitivity: float | None


@stored("privacy record")
@dataclass(frozen=True)
class PrivacyRecord:
    """The privacy promise that a result carries, such as a private classifier's `privacy_`.

    Printing it states the promise in words.

    Attributes
    ----------
    epsilon : float
        The privacy loss ε of the whole call.
    releases : tuple of Release
        Each use of the protected values.
    asserted : bool
        Whether the values were randomised elsewhere, on the caller's word. Nothing was then spent.
    void : bool
        Whether the promise does not hold. Either `noise_seed` was set, so anyone who has the object
        or the seed can remove the noise, or a loaded model rests on a fair `estimator`, which saw
        the groups.
    delta : float
        The δ of (ε, δ)-differential privacy.
    protected : str
        What is protected, in words.
    relation : {"sensitive column", "whole row"}
        What two neighbouring data sets differ in: one row's sensitive value, or one whole row.
    """

    __module__ = "fairlearn_plugin.privacy"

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
