"""This module holds a trained filter: how it judges a paragraph, and how it is saved and loaded."""

import json
from dataclasses import dataclass
from typing import Self

import numpy as np
from google.protobuf import json_format

from snowsift.errors import FailedPrecondition, InvalidArgument
from snowsift.learning.arrays import Floats, pack, sigmoid, unpack
from snowsift.learning.models import model_zip
from snowsift.segmentation.trained import features
from snowsift.text.paragraphs import TRAINED
from snowsift.v1.segmentation_pb2 import LabelledParagraph, MarkedParagraph, ParagraphFilter

_FORMAT = {"kind": "paragraph-filter", "format": 1, "features": features.VERSION}


@dataclass(frozen=True, eq=False)
class ParagraphClassifier:
    weights: Floats
    bias: float
    about: ParagraphFilter

    def reason(self, paragraph: MarkedParagraph) -> str:
        """Returns the final reason to drop a paragraph that the rules have judged, or "" to keep it."""
        rule = paragraph.drop_reason
        if rule and rule not in self.about.overrules:
            return rule
        box = paragraph.box if paragraph.HasField("box") else None
        buckets, values = features.vector(LabelledParagraph(text=paragraph.text, box=box, rule_reason=rule))
        score = sigmoid(np.asarray(self.weights[buckets] @ values + self.bias))
        return "" if score >= self.about.threshold else rule or TRAINED

    def to_bytes(self) -> bytes:
        about = json_format.MessageToDict(self.about, preserving_proto_field_name=True)
        manifest = _FORMAT | {"bias": self.bias, "filter": about}
        used = np.flatnonzero(self.weights)
        return model_zip.archive(
            {
                model_zip.MANIFEST: json.dumps(manifest, indent=1).encode(),
                model_zip.WEIGHTS: pack({"buckets": used.astype(np.int32), "weights": self.weights[used]}),
            }
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        try:
            with model_zip.opened(data) as file:
                manifest = json.loads(file.read(model_zip.MANIFEST))
                if {key: manifest[key] for key in _FORMAT} != _FORMAT:
                    raise model_zip.too_new("of the corpus's paragraph filter has an unknown format")
                arrays, _ = unpack(file.read(model_zip.WEIGHTS))
                weights = np.zeros(features.BUCKETS, np.float32)
                weights[arrays["buckets"]] = arrays["weights"]
                about = json_format.ParseDict(manifest["filter"], ParagraphFilter(), True)
                return cls(weights, float(manifest["bias"]), about)
        # The fault is in the store, and not in the request or the document that it came with.
        except (InvalidArgument, json_format.ParseError) as error:
            raise FailedPrecondition(
                "The corpus's paragraph filter is damaged. Train it again, or delete it.",
                reason="FILTER_DAMAGED",
            ) from error
