from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import clustered
from semae import SemaeError
from semae.data.readers.inputs import as_dataset
from semae.data.splits import retrieval_split
from semae.data.tasks import TASKS, task_split
from semae.data.validation import search_split
from semae.novelty.calibration_split import Calibration
from semae.novelty.mean_distance import MeanDistance

VIEWS, LABELS = clustered(600)
DATASET = as_dataset(VIEWS, labels=LABELS)


@given(st.integers(0, 1000), st.sampled_from(TASKS), st.integers(12, 200))
def test_a_group_never_straddles_training_calibration_and_test(seed, task, n_groups):
    dataset = replace(DATASET, groups=np.random.default_rng(seed).integers(n_groups, size=600))
    split = task_split(dataset, task, None, 0.3, seed)
    division = Calibration(0.05, 0.15).divide(split, MeanDistance(), seed)
    parts = [set(part.groups) for part in (division.train, division.normal, split.test) if part is not None]
    assert len(set.union(*parts)) == sum(map(len, parts))
    split = retrieval_split(dataset, 0.3, seed)
    assert not set(split.train.groups) & set(split.test.groups)


@pytest.mark.parametrize(("task", "n_normal"), [("one_class", 1), ("new_class", 3)])
def test_novel_classes_never_train(task, n_normal):
    split = task_split(DATASET, task, None, 0.3, 0)
    assert len(set(split.train.labels)) == n_normal
    np.testing.assert_array_equal(split.novel, ~np.isin(split.test.labels, split.train.labels))
    assert split.novel.sum() <= 400


def test_a_mismatch_takes_one_modality_from_a_test_row_of_another_class():
    split = task_split(DATASET, "mismatch", None, 0.3, 0)
    assert split.novel.sum() == (~split.novel).sum() == 180
    for row in np.flatnonzero(split.novel):
        own, donor = map(int, split.test.ids[row].split("+"))
        assert LABELS[own] != LABELS[donor]
        assert donor not in split.train.ids
        for name, view in split.test.views.items():
            np.testing.assert_array_equal(
                view[row], VIEWS[name][donor if name == split.swapped[row] else own]
            )


@pytest.mark.parametrize("task", TASKS)
def test_validation_never_sees_a_test_row(task):
    split = task_split(DATASET, task, None, 0.3, 0)
    inner = search_split(split, 0)
    used = {part for one in (*inner.train.ids, *inner.test.ids) for part in str(one).split("+")}
    assert inner.has_both_kinds
    assert not used & set(map(str, split.test.ids))


def test_labels_need_a_decision_and_a_files_split_is_respected():
    with pytest.raises(SemaeError, match=r"data.normal=.*data.task="):
        task_split(DATASET, None, None, 0.3, 0)
    dataset = replace(DATASET, split=np.repeat(["train", "val", "test"], 200))
    split = task_split(dataset, None, [0, "1"], 0.3, 0)
    assert (
        split.train.ids.max()
        < 200
        <= split.spare.ids.min()
        <= split.spare.ids.max()
        < 400
        == split.test.ids.min()
    )
    with pytest.raises(SemaeError, match="puts group 0"):
        task_split(replace(dataset, groups=np.zeros(600, int)), None, [0], 0.3, 0)
