"""Divides a document into overlapping passages."""

import json
import re
from typing import Any

from nifiapi.flowfiletransform import FlowFileTransform, FlowFileTransformResult
from nifiapi.properties import (
    ExpressionLanguageScope,
    ProcessContext,
    PropertyDescriptor,
    StandardValidators,
    ValidationContext,
    ValidationResult,
)

WORDS = PropertyDescriptor(
    name="Words",
    description="The most words in a chunk.",
    default_value=120,
    validators=[StandardValidators.POSITIVE_INTEGER_VALIDATOR],
)
OVERLAP = PropertyDescriptor(
    name="Overlap",
    description="How many words are repeated where a paragraph is divided.",
    default_value=20,
    validators=[StandardValidators.NON_NEGATIVE_INTEGER_VALIDATOR],
)
DOCUMENT = PropertyDescriptor(
    name="Document",
    description="What each chunk calls its document.",
    default_value="${filename}",
    expression_language_scope=ExpressionLanguageScope.FLOWFILE_ATTRIBUTES,
)


class ChunkText(FlowFileTransform):
    class Java:
        implements = ["org.apache.nifi.python.processor.FlowFileTransform"]

    class ProcessorDetails:
        version = "1.0.0"
        description = "Makes a line of JSON for each paragraph of a UTF-8 text, and several for one that is long."

    def getPropertyDescriptors(self) -> list[PropertyDescriptor]:
        return [WORDS, OVERLAP, DOCUMENT]

    def customValidate(self, context: ValidationContext) -> list[ValidationResult]:
        is_valid = context.getProperty(OVERLAP).asInteger() < context.getProperty(WORDS).asInteger()
        return [ValidationResult(subject="Overlap", explanation="it must be less than Words", valid=is_valid)]

    def transform(self, context: ProcessContext, flowfile: Any) -> FlowFileTransformResult:
        most, overlap = context.getProperty(WORDS).asInteger(), context.getProperty(OVERLAP).asInteger()
        document = context.getProperty(DOCUMENT).evaluateAttributeExpressions(flowfile).getValue()
        lines: list[str] = []
        for paragraph in re.split(r"\n\s*\n", flowfile.getContentsAsBytes().decode()):
            words = paragraph.split()
            for start in range(0, max(len(words) - overlap, 1) if words else 0, most - overlap):
                chunk = {"document": document, "index": len(lines), "text": " ".join(words[start : start + most])}
                lines.append(json.dumps(chunk) + "\n")
        return FlowFileTransformResult("success", attributes={"chunk.count": str(len(lines))}, contents="".join(lines))
