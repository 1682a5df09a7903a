"""Audits, contaminated fits and known novelties on real sets, beside their peers. Needs SEMAE_DATA."""

import contextlib
import io

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler, normalize

import semae
from benchmarks.measure import main
from benchmarks.piles import data, five_labels, stacked, table, table_pile, taken, task_pile, with_swaps
from semae.data.schema import Schema
from semae.data.tasks import TASKS, task_split
from semae.metrics.novelty import auc

SEEDS = range(3)


def percentages(trial, cases, by=None, jobs=-1):
    """The mean over the cases and seeds. A trial may return None. Datalab fails in a worker process."""
    rows = Parallel(jobs)(delayed(trial)(*case, seed) for case in cases for seed in SEEDS)
    frame = pd.DataFrame(filter(None, rows))
    if by:
        yield from (100 * frame.groupby(by, sort=False).mean()).reset_index().to_dict("records")
    yield {by or "": "mean"} | (100 * frame.mean(numeric_only=True)).to_dict()


def tables():
    return [[path] for path in data("adbench/*.npz")]


def tasks():
    return [(path, task) for task in TASKS for path in data("multiview/*.mat")]


def knn(train, rows=None):
    """The mean distance to five rows; without `rows`, of each training row to the others."""
    return NearestNeighbors(n_neighbors=5).fit(train).kneighbors(rows)[0].mean(axis=1)


def joined(views):
    return np.hstack([normalize(view) for view in views.values()])


def flags(findings, clean, is_novel):
    is_odd, is_clean_odd = (one.kind.isin(["outlier", "mismatch"]).to_numpy() for one in (findings, clean))
    return {
        "novel rows flagged": is_odd[is_novel].mean(),
        "others flagged": is_odd[~is_novel].mean(),
        "flagged in a clean pile": is_clean_odd.mean(),
        "and as duplicates": (clean.kind == "duplicate").mean(),
    }


def table_piles(_):
    def trial(path, seed):
        pile, is_novel = table_pile(*table(path), seed)
        findings = semae.audit(pile)
        return {
            "semae": auc(is_novel, findings.score.to_numpy()),
            "Isolation Forest": auc(
                is_novel, -IsolationForest(random_state=seed).fit(pile).score_samples(pile)
            ),
            "KNN": auc(is_novel, knn(StandardScaler().fit_transform(pile))),
        } | flags(findings, semae.audit(pile[~is_novel]), is_novel)

    yield from percentages(trial, tables())


def multiview_piles(_):
    def trial(path, task, seed):
        (pile, is_novel), _ = task_pile(semae.read(path), task, seed)
        findings = semae.audit(pile)
        return {
            "task": task,
            "semae": auc(is_novel, findings.score.to_numpy()),
            "unit KNN": auc(is_novel, knn(joined(pile))),
        } | flags(findings, semae.audit(taken(pile, ~is_novel)), is_novel)

    yield from percentages(trial, tasks(), "task")


def contamination(_):
    def trial(path, task, seed):
        (pile, is_novel), (test, novel) = task_pile(semae.read(path), task, seed)
        clean, plain = semae.Detector().fit(taken(pile, ~is_novel)), semae.Detector().fit(pile)
        robust = semae.Detector(contamination=0.05).fit(pile)
        best, *others = (auc(novel, one.decision_function(test)) for one in (clean, plain, robust))
        costs = {"AUC lost": best - others[0], "with contamination": best - others[1]}
        return {"task": task} | costs | {"its false alarms": robust.predict(taken(test, ~novel)).mean()}

    yield from percentages(trial, tasks(), "task")


def known_in_tables(_):
    def trial(path, seed):
        features, is_novel = table(path)
        if is_novel.sum() < 10:
            return None
        train, test = five_labels(is_novel, seed)
        normal, novel = features[train[:-5]], is_novel[test]
        taught, scale = (
            semae.Detector().fit(features[train], is_novel[train]),
            StandardScaler().fit(normal).transform,
        )
        return {
            "semae": auc(novel, taught.decision_function(features[test])),
            "without them": auc(novel, semae.Detector().fit(normal).decision_function(features[test])),
            "KNN without them": auc(novel, knn(scale(normal), scale(features[test]))),
            "false alarms": taught.predict(features[test[~novel]]).mean(),
        }

    yield from percentages(trial, tables())


def unseen_kinds(_):
    """Five rows of one novel class are known, or five mismatches."""

    def trial(path, shown, seed):
        split = task_split(semae.read(path), "new_class", None, 0.3, seed)
        swaps = task_split(semae.read(path), "mismatch", list(np.unique(split.train.labels)), 0.3, seed)
        is_own = split.test.labels == np.bincount(split.test.labels[split.novel]).argmax()
        kinds = {
            "one class": split.test.take(np.flatnonzero(is_own)).dense(),
            "other classes": split.test.take(np.flatnonzero(split.novel & ~is_own)).dense(),
            "mismatches": swaps.test.take(np.flatnonzero(swaps.novel)).dense(),
        }
        train, normal = swaps.train.dense(), swaps.test.take(np.flatnonzero(~swaps.novel)).dense()
        y = np.arange(len(swaps.train) + 5) >= len(swaps.train)
        taught = semae.Detector().fit(stacked(train, taken(kinds[shown], slice(5))), y)
        plain, result = semae.Detector().fit(train), {"known": shown}
        for kind, rows in kinds.items():
            test = stacked(normal, taken(rows, slice(5, None)))
            novel = np.arange(len(next(iter(test.values())))) >= (~swaps.novel).sum()
            before, after = (auc(novel, one.decision_function(test)) for one in (plain, taught))
            result[f"AUC gained on {kind}"] = after - before
        return result | {"false alarms": taught.predict(normal).mean()}

    cases = [(path, shown) for shown in ("one class", "mismatches") for path in data("multiview/*.mat")]
    yield from list(percentages(trial, cases, "known"))[:-1]


def datalab_issues(features, labels=None, checks=None):
    from cleanlab import Datalab

    with contextlib.redirect_stdout(io.StringIO()) as printed:
        lab = Datalab(
            {"row": np.arange(len(features))} if labels is None else {"label": labels},
            label_name=None if labels is None else "label",
        )
        lab.find_issues(features=features, issue_types=checks and {name: {} for name in checks})
    if "Error in" in printed.getvalue():  # it would carry on without that check
        raise RuntimeError(printed.getvalue())
    return lab.get_issues()


def swapped_texts(_):
    def trial(name, dataset, modality, seed):
        swapped, partners = with_swaps(dataset, modality, seed)
        findings, is_swap = semae.audit(swapped), partners >= 0
        is_flagged = (findings.kind == "mismatch").to_numpy()
        caught = is_flagged & is_swap
        suggested = pd.Index(dataset.ids).get_indexer(findings.suggestion[caught])
        text_class = np.where(is_swap, dataset.labels[partners], dataset.labels)
        features = joined(Schema.of(swapped).encode(swapped).dense())
        theirs = datalab_issues(features, dataset.labels).filter(like="is_").any(axis=1).to_numpy()
        return {
            "set": name,
            "swaps flagged": is_flagged[is_swap].mean(),
            "others flagged": is_flagged[~is_swap].mean(),
            "partner suggested": (suggested == partners[caught]).mean(),
            "its class suggested": (text_class[suggested] == dataset.labels[caught]).mean(),
            "Datalab: swaps": theirs[is_swap].mean(),
            "others": theirs[~is_swap].mean(),
        }

    fashion, news = (semae.read(data(f"raw/{name}/index.csv")[0]) for name in ("fashion", "news_zh"))
    cases = [
        ("fashion", fashion, "title"),
        ("fashion, image and title", fashion.select(["image", "title"]), "title"),
        ("news_zh", news, "text"),
    ]
    yield from list(percentages(trial, cases, "set", jobs=1))[:-1]


def wrong_labels(_):
    """5% of the rows get the label of a row of another class."""

    def trial(path, seed):
        dataset = semae.read(path)
        _, partners = with_swaps(dataset, next(iter(dataset.views)), seed)
        labels, views = np.where(partners < 0, dataset.labels, dataset.labels[partners]), dataset.dense()
        ours = semae.audit(views, labels=labels).suggested_label.notna().to_numpy()
        theirs = datalab_issues(joined(views), labels, ["label"]).is_label_issue.to_numpy()
        return {"set": path.stem} | {
            f"{name}: {kind}": found[rows].mean()
            for name, found in (("semae", ours), ("Datalab", theirs))
            for kind, rows in (("wrong", partners >= 0), ("others", partners < 0))
        }

    yield from percentages(trial, [[path] for path in data("multiview/*.mat")], "set", jobs=1)


if __name__ == "__main__":
    main(
        [
            table_piles,
            multiview_piles,
            contamination,
            known_in_tables,
            unseen_kinds,
            swapped_texts,
            wrong_labels,
        ]
    )
