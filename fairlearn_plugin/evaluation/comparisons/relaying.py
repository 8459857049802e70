"""A fit's warnings and errors, for someone who called `compare` and never sees the classifier."""

import re

from .task import Task

# Sentences about predicting, which the caller of a comparison does not do.
_OUT_OF_REACH = re.compile(r" (?:Pass keys|A wrapper) .*?\.(?= |$)")
_BEFORE_CODE = r"positive label, |label is |the class |\blabel=|(?:selection|tive) rate of "


def relayed(message: str, task: Task, is_own: bool) -> str:
    """The fit saw the labels' codes, and took 1 for the benefit."""
    if not task.knows_positive:
        if "levels down" in message and "its selection rate" in message:
            return ""
        named = rf"\g<0> (counting {task.classes[1]!r})"
        message = re.sub(r"(?:true|false) positive rate|(?:positive|negative) rows", named, message)
    labels = {str(code): repr(label) for code, label in enumerate(task.classes)}
    a_code = rf"({_BEFORE_CODE})({'|'.join(labels)})\b(?!\.\d)"
    message = re.sub(a_code, lambda found: found[1] + labels[found[2]], message)
    if not is_own:
        message = message.replace("use aware=True", "compare the method plug-in-aware")
        message = message.replace(" or the group model", "")
    return _OUT_OF_REACH.sub("", message)
