"""A custom detector behind one of the finished runs. An edit to its code would repeat that run."""

from torch import nn

from semae.lightning import NoveltyModule


class Custom(NoveltyModule):
    def __init__(self, widths, **options):
        super().__init__(widths, **options)
        self.layer = nn.Linear(widths["text"], widths["text"])

    def terms(self, scaled):
        return (self.layer(scaled["text"]) - scaled["text"]).square().mean(dim=1)
