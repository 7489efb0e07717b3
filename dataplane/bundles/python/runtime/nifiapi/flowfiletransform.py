from abc import ABC, abstractmethod
from typing import Any

from nifiapi._host import Processor, Result
from nifiapi.properties import ProcessContext


class FlowFileTransformResult(Result):
    """What becomes of a FlowFile. On the way to `failure` it takes the attributes, and keeps its content."""


class FlowFileTransform(Processor, ABC):
    @abstractmethod
    def transform(self, context: ProcessContext, flowFile: Any, /) -> FlowFileTransformResult:
        """An exception sends the FlowFile to `failure`."""
