"""Which model leads on one dataset, by how much, and how surely."""

from dataclasses import dataclass

import numpy as np

from semae.metrics.resampling import interval, mean_interval
from semae.report.naming import TITLES, scale, style
from semae.report.variants import Study, Variant


@dataclass
class Difference:
    """Paired, on the splits that both have, with a 95% interval where one can be had."""

    mean: float
    low: float = np.nan
    high: float = np.nan
    over: str = ""

    @classmethod
    def of(cls, first: Variant, second: Variant, metric: str) -> Difference | None:
        splits = [split for split in first.by_split if split in second.by_split]
        gaps = [first.mean_on(split, metric) - second.mean_on(split, metric) for split in splits]
        if len(gaps) > 1:
            return cls(float(np.mean(gaps)), *mean_interval(gaps), f"{len(gaps)} splits")
        if gaps and metric == "auc":
            return cls(
                gaps[0], *interval(first.resampled(splits[0]) - second.resampled(splits[0])), "test rows"
            )
        return cls(gaps[0]) if gaps else None


def answer(study: Study) -> str:
    def shown(value: float) -> str:
        return format(scale(study.metric) * value, f"z{style(study.metric)}")

    first, *others = study.variants
    result = f"{TITLES[study.metric].removesuffix(' %')} {shown(first.mean(study.metric))}"
    if not others:
        return f"{first.name} has {result}."
    if study.metric == "validation":
        return f"The best of {len(study.variants)} settings has {result}. That is optimistic: test it afresh."
    if not (lead := Difference.of(first, others[0], study.metric)):
        return f"{first.name} leads with {result}, but was not tested on the same rows as {others[0].name}."
    text = f"{first.name} leads with {result}, {shown(lead.mean)} above {others[0].name}."
    if lead.mean <= 0:
        text = f"{first.name} has {result}, and is not ahead of {others[0].name} on the rows that they share."
    if not lead.over:
        return f"{text} One split cannot say how surely; add values of data.split_seed where the data allows."
    verdict = "The lead is clear" if lead.low > 0 else "That may be chance"
    return f"{text} {verdict}: the 95% interval over {lead.over} is {shown(lead.low)} to {shown(lead.high)}."
