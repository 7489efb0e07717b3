from abc import ABC, abstractmethod

from nifiapi._host import Processor, Result
from nifiapi.properties import ProcessContext


class FlowFileSourceResult(Result):
    """A new FlowFile."""


class FlowFileSource(Processor, ABC):
    @abstractmethod
    def create(self, context: ProcessContext, /) -> FlowFileSourceResult | None:
        """`None` says that there is nothing for now."""
