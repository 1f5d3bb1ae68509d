"""What a job asks for, apart from its tally. It is stored, so a later version must still read it."""

from msgspec import Struct

from mergebook.answers.models import ModelRecord
from mergebook.training.options import TrainOptions


class Order(Struct):
    options: TrainOptions
    # The whole record, so that the job depends on no alias, sharing or deletion that comes later.
    base: ModelRecord | None
    description: str
