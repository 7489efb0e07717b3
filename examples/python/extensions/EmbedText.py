"""Gives each record a sentence embedding."""

from pathlib import Path
from typing import Any

import numpy
import onnxruntime
from huggingface_hub import hf_hub_download
from nifiapi.properties import ProcessContext, PropertyDescriptor, StandardValidators
from nifiapi.recordtransform import RecordTransform, RecordTransformResult
from tokenizers import Tokenizer

MODEL = PropertyDescriptor(
    name="Model",
    description="A name on Hugging Face, or a directory, with `tokenizer.json` and `onnx/model.onnx`.",
    default_value="Xenova/all-MiniLM-L6-v2",
    validators=[StandardValidators.NON_EMPTY_VALIDATOR],
)
MAX_TOKENS = 256


class EmbedText(RecordTransform):
    class Java:
        implements = ["org.apache.nifi.python.processor.RecordTransform"]

    class ProcessorDetails:
        version = "1.0.0"
        description = "Adds `embedding`, a vector of length 1 for the meaning of the first 256 tokens of the field `text`."
        dependencies = ["onnxruntime>=1.17,<2", "tokenizers>=0.19,<1", "huggingface_hub>=0.23,<2"]

    def getPropertyDescriptors(self) -> list[PropertyDescriptor]:
        return [MODEL]

    def onScheduled(self, context: ProcessContext) -> None:
        model = context.getProperty(MODEL).getValue()

        def find(name: str) -> str:
            return str(Path(model, name) if Path(model).is_dir() else hf_hub_download(model, name))

        self.tokenizer = Tokenizer.from_file(find("tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(MAX_TOKENS)
        # Concurrent Tasks says how many cores it takes.
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.model = onnxruntime.InferenceSession(find("onnx/model.onnx"), options, providers=["CPUExecutionProvider"])

    def transform(self, context: ProcessContext, record: Any, schema: Any, attributes: Any) -> RecordTransformResult:
        tokens = self.tokenizer.encode(record["text"])
        inputs = {"input_ids": tokens.ids, "attention_mask": tokens.attention_mask, "token_type_ids": tokens.type_ids}
        feed = {it.name: numpy.array([inputs[it.name]], dtype=numpy.int64) for it in self.model.get_inputs()}
        mean = self.model.run(None, feed)[0][0].mean(axis=0)
        embedding = [round(float(number), 6) for number in mean / numpy.linalg.norm(mean)]
        return RecordTransformResult(record={**record, "embedding": embedding})
