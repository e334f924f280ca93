"""This module implements ComparisonService."""

from dataclasses import replace
from functools import lru_cache

import grpc

from snowsift import names
from snowsift.corpus_access.context import Runtime
from snowsift.errors import InvalidArgument
from snowsift.inference.comparing import curves, differences, measurements
from snowsift.inference.comparing.walking import Walk
from snowsift.inference.extractors import Extractors
from snowsift.inference.scoring import Scoring
from snowsift.runtime.rpc import requests
from snowsift.v1 import comparison_pb2 as pb
from snowsift.v1.comparison_pb2_grpc import ComparisonServiceServicer

Context = grpc.ServicerContext
CACHED_TALLIES = 8
MOST_THRESHOLDS = 100


class ComparisonServicer(ComparisonServiceServicer):
    def __init__(self, runtime: Runtime, extractors: Extractors, scoring: Scoring) -> None:
        self._runtime, self._extractors, self._scoring = runtime, extractors, scoring
        self._curve = lru_cache(CACHED_TALLIES)(curves.tally)
        self._differences = lru_cache(CACHED_TALLIES)(differences.tally)

    def GetThresholdCurve(self, request: pb.GetThresholdCurveRequest, context: Context) -> pb.ThresholdCurve:
        if len(request.thresholds) > MOST_THRESHOLDS:
            raise InvalidArgument(f"Ask for up to {MOST_THRESHOLDS} thresholds.", field="thresholds")
        if not all(0 <= threshold <= 1 for threshold in request.thresholds):
            raise InvalidArgument("A threshold is from 0 to 1.", field="thresholds")
        if request.source not in pb.AccuracySource.values():
            raise InvalidArgument("A source is an audit, an evaluation or the estimate.", field="source")
        extractor = self._extractors.get(request.name)
        walk = Walk.of(self._runtime, self._scoring, extractor)
        counted = self._curve(walk, curves.off_grid(request.thresholds))
        sources = measurements.sources(self._runtime.peers, extractor.info)
        return curves.message(extractor.info, counted, sources, request)

    def CompareModels(self, request: pb.CompareModelsRequest, context: Context) -> pb.CompareModelsResponse:
        size = requests.page_size(request.page_size)
        # The first model stays that of the first page, whatever has been trained or promoted since.
        version, case_id, document_id = requests.page_start(request.page_token, 0, "", "")
        concept, _ = names.split_model(request.name)
        first = self._extractors.get(f"{concept}/models/{version}" if version else request.name)
        if request.other_version < 1 or request.other_version == first.info.version:
            raise InvalidArgument("Name two different versions to compare.", field="other_version")
        second = self._extractors.get(f"{concept}/models/{request.other_version}", ignore_answers=True)
        walk = Walk.of(self._runtime, self._scoring, first, replace(second, answers=first.answers))
        counted, models = self._differences(walk), (first.info, second.info)
        response = pb.CompareModelsResponse(total_count=counted.total_count)
        sources = [measurements.sources(self._runtime.peers, model) for model in models]
        response.comparable, response.comparability = measurements.comparability(sources, models)
        for side, figures in enumerate((response.first, response.second)):
            figures.model.CopyFrom(models[side])
            figures.only_count = counted.only_counts[side]
            figures.case_count = counted.both_count + figures.only_count
            figures.measurements.extend(source.measurement(models[side]) for source in sources[side])
        found = differences.following(walk, counted, (case_id, document_id) if version else None, size + 1)
        listed = differences.messages(self._runtime, walk, found[:size])
        response.differences.extend(listed[: requests.fitting(listed, size)])
        if len(found) > (shown := len(response.differences)):
            response.next_page_token = requests.page_token(first.info.version, *found[shown - 1].case.key)
        return response
