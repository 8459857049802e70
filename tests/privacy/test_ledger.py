"""A budget on disk is shared by processes, and outlives them."""

import itertools
import json
import multiprocessing
import os
import pickle
import shutil
import signal
import sys
import threading
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock

import pytest
from sklearn.base import clone

from fairlearn_plugin import PrivatePlugInClassifier, fit_frontier
from fairlearn_plugin.privacy import BudgetError, PrivacyAccountant, library
from tests.privacy.whole_rows.clinic import patients, private

FIXTURE = Path(__file__).parent / "fixtures" / "ledger-v1.json"
NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
X, y, groups = patients()
forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="starting anew would take seconds each")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "budget.json"


def started(target, *arguments):
    process = multiprocessing.get_context("fork").Process(target=target, args=arguments)
    process.start()
    return process


def test_the_first_format_opens_whole_and_keeps_its_charges_when_it_grows(path):
    shutil.copy(FIXTURE, path)
    old = json.loads(FIXTURE.read_text())["charges"]
    opened = PrivacyAccountant(3.0, 1e-6, path=path, label="audit")
    assert opened.total() == (1.5, 1e-7) and opened.relation == "sensitive column"
    assert path.read_text() == FIXTURE.read_text()
    opened.spend(0.25)
    ledger = PrivacyAccountant(3.0, 1e-6, path=path).ledger
    assert ledger[list(old[0])].head(2).to_dict("records") == old
    assert ledger["time"].isna().tolist() == [True, True, False]
    assert ledger["label"].tolist() == ["", "", "audit"]


def test_the_second_format_opens_and_is_what_is_written(path, tmp_path):
    fixture = FIXTURE.with_name("ledger-v2.json")
    opened = PrivacyAccountant(3.0, 1e-6, path=shutil.copy(fixture, tmp_path))
    assert opened.ledger["time"].tolist() == [NOON] * 2 and opened.total() == (1.5, 1e-7)
    written = PrivacyAccountant(3, 1e-6, path=path, label="Spring", allow_weaker=True)
    with mock.patch("fairlearn_plugin.privacy.accountant.datetime", **{"now.return_value": NOON}):
        written.spend(1, purpose="RowPrivatePlugInClassifier", relation="whole row")
        assert written.relation == "whole row"
        written.spend(0.5, 1e-7)
    assert path.read_text() == fixture.read_text()


def test_two_accountants_share_one_budget_under_any_name(path, tmp_path):
    first = PrivacyAccountant(1.0, path=path)
    (tmp_path / "link").symlink_to(path)
    second = PrivacyAccountant(1.0, path=str(tmp_path / "link")).spend(0.75)
    assert first.total() == (0.75, 0) and first.remaining()[0] == pytest.approx(0.25)
    with pytest.raises(BudgetError):
        first.spend(0.5)
    assert len(first.spend(0.25).ledger) == len(second.ledger) == 2


@pytest.mark.parametrize("ceiling", [(2.0, 1e-6), (0.5, 1e-6), (1.0, 0.0), (1.0, 1e-6, 1e-7)])
def test_another_ceiling_is_an_error(path, ceiling):
    PrivacyAccountant(1.0, 1e-6, path=path)
    with pytest.raises(ValueError, match="same epsilon, delta and slack"):
        PrivacyAccountant(*ceiling, path=path)


def test_a_damaged_ledger_is_an_error_and_is_left_as_it_is(path):
    budget = PrivacyAccountant(1.0, path=path).spend(0.75)
    whole = path.read_bytes()
    cut = [whole[:end] for end in range(0, len(whole) - 1, 11)]
    emptied = json.dumps(json.loads(whole) | {"charges": []}).encode()
    for damaged in [*cut, emptied, whole.replace(b"0.75", b"0.25"), b"[]", b"{}", b"\xff\x00"]:
        path.write_bytes(damaged)
        for use in (lambda: PrivacyAccountant(1.0, path=path), lambda: budget.spend(0.1)):
            with pytest.raises(ValueError, match="damaged"):
                use()
        assert path.read_bytes() == damaged
    path.write_bytes(whole.replace(b'"version": 2', b'"version": 3'))
    with pytest.raises(ValueError, match="upgrade"):
        budget.total()


def test_a_ledger_that_is_removed_or_rolled_back_is_no_fresh_budget(path):
    budget = PrivacyAccountant(1.0, path=path)
    empty = path.read_bytes()
    saved = pickle.dumps(budget.spend(0.75))
    path.write_bytes(empty)
    with pytest.raises(ValueError, match="lost charges"):
        budget.spend(0.75)
    path.unlink()
    with pytest.raises(ValueError, match="is gone"):
        pickle.loads(saved).spend(0.75)
    with pytest.raises(ValueError, match="folder that exists"):
        PrivacyAccountant(1.0, path=path / "budget.json")


def test_a_folder_that_vanishes_is_not_made_again(tmp_path):
    path = tmp_path / "share" / "budget.json"
    path.parent.mkdir()
    budget = PrivacyAccountant(1.0, path=path).spend(0.75)
    shutil.rmtree(path.parent)
    for stale in (budget, pickle.loads(pickle.dumps(budget))):
        with pytest.raises(ValueError, match="folder of the ledger .* is gone"):
            stale.spend(0.75)
    with pytest.raises(ValueError, match="folder that exists"):
        PrivacyAccountant(1.0, path=path)


def test_a_hard_link_is_no_second_budget(path, tmp_path):
    first, link = PrivacyAccountant(1.0, path=path).spend(0.25), tmp_path / "link.json"
    link.hardlink_to(path)
    for budget in (first, PrivacyAccountant(1.0, path=link)):
        assert budget.total() == (0.25, 0)
        with pytest.raises(ValueError, match="hard link"):
            budget.spend(0.75)
    link.unlink()
    assert first.spend(0.75).total() == (1, 0)


@forks
def test_a_process_forked_while_a_thread_spends_can_spend(path):
    budget, writing, forked = (
        PrivacyAccountant(1.0, path=path),
        threading.Event(),
        threading.Event(),
    )
    parent = os.getpid()

    def pause(descriptor):
        if os.getpid() == parent:
            writing.set()
            forked.wait()

    with mock.patch("os.fsync", pause):
        thread = threading.Thread(target=budget.spend, args=(0.25,))
        thread.start()
        writing.wait()
        try:
            process = started(budget.spend, 0.5)
        finally:
            forked.set()
        thread.join()
    process.join(20)
    process.kill()
    assert budget.ledger["epsilon"].tolist() == [0.25, 0.5]


def test_a_worker_writes_the_label_and_may_weaken(path):
    budget = PrivacyAccountant(1.0, path=path, label="June", allow_weaker=True)
    pickle.loads(pickle.dumps(budget.spend(0.5, relation="whole row"))).spend(0.5)
    assert budget.ledger["label"].tolist() == ["June"] * 2 and budget.relation == "sensitive column"


@pytest.mark.parametrize("on_disk", [False, True])
def test_a_stored_model_holds_no_label_or_time(on_disk, path):
    budget = PrivacyAccountant(2.0, path=path if on_disk else None, label="Project Heron")
    model = private(accountant=budget, aware=True)
    frontier = fit_frontier(model, X, y, sensitive_features=groups, tols=[0.1])
    for fitted in (frontier, model.fit(X, y, sensitive_features=groups)):
        saved = pickle.dumps(fitted)
        assert b"Heron" not in saved and b"+00:00" not in saved
    assert pickle.loads(saved).accountant.total() == (2, 0)
    assert budget.ledger["time"].notna().all()


def test_the_charge_is_on_disk_before_any_release(path):
    model = private(accountant=PrivacyAccountant(2.0, path=path))
    with mock.patch.object(library.Vector, "randomise", side_effect=KeyboardInterrupt) as release:
        with mock.patch("os.fsync", side_effect=OSError("full")), pytest.raises(OSError):
            model.fit(X, y, sensitive_features=groups)
        assert not release.called and model.accountant.total() == (0, 0)
        with pytest.raises(KeyboardInterrupt):
            model.fit(X, y, sensitive_features=groups)
    assert PrivacyAccountant(2.0, path=path).total() == (1, 0)


@pytest.mark.parametrize("model", [private(), PrivatePlugInClassifier(groups=["a", "b"], cv=None)])
def test_a_worker_may_spend_but_a_fitted_model_does_not_store_the_path(model, path):
    budget = PrivacyAccountant(5.0, path=path)
    sent = pickle.loads(pickle.dumps(clone(model).set_params(accountant=budget)))
    sent.fit(X, y, sensitive_features=groups)
    frontier = fit_frontier(sent, X, y, sensitive_features=groups, tols=[0.1])
    assert budget.total() == (2, 0) and sent.accountant.path == path.resolve()
    for fitted in (sent, frontier, frontier.select(0.1)):
        assert path.name.encode() not in pickle.dumps(fitted)
    with pytest.raises(BudgetError, match="copy"):
        pickle.loads(pickle.dumps(sent)).fit(X, y, sensitive_features=groups)


def spend_all(path, start, granted):
    start.wait()
    budget = PrivacyAccountant(1.0, path=path)
    for _ in range(20):
        try:
            budget.spend(0.02)
        except BudgetError:
            return
        with granted.get_lock():
            granted.value += 1


@forks
def test_eight_processes_never_overspend(path):
    context = multiprocessing.get_context("fork")
    start, granted = context.Barrier(8), context.Value("i")
    for process in [started(spend_all, path, start, granted) for _ in range(8)]:
        process.join()
        assert process.exitcode == 0
    assert granted.value == len(PrivacyAccountant(1.0, path=path).ledger) == 50


def die_at_line(last, path):
    lines, seen = itertools.count(), set()

    def trace(frame, event, argument):
        place = Path(frame.f_code.co_filename).name, frame.f_lineno
        if frame.f_code.co_name not in ("write", "replacing", "spend", "_latest"):
            return None
        if place not in seen and next(lines) == last:
            os.kill(os.getpid(), signal.SIGKILL)
        seen.add(place)
        return trace

    budget = PrivacyAccountant(100.0, path=path)
    sys.settrace(trace)
    budget.spend(1.0)


@forks
def test_a_process_killed_at_any_line_leaves_every_granted_charge(path):
    totals = [PrivacyAccountant(100.0, path=path).spend(1.0).total()[0]]
    for line in itertools.count():
        process = started(die_at_line, line, path)
        process.join()
        totals.append(PrivacyAccountant(100.0, path=path).total()[0])
        if process.exitcode != -signal.SIGKILL:
            break
    steps = [after - before for before, after in itertools.pairwise(totals)]
    assert process.exitcode == 0 and len(steps) > 20
    assert steps == sorted(steps) and (steps[0], steps[-2], steps[-1]) == (0, 1, 1)
