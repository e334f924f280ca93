"""Answers the few Elasticsearch 8 requests that Snowsift makes, in the documented form, from memory."""

import json
import threading
from dataclasses import dataclass, field
from fnmatch import filter as filter_names
from fnmatch import fnmatch
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

SHARDS = {"total": 1, "successful": 1, "skipped": 0, "failed": 0}
DONE = {"acknowledged": True}


def error(status, kind, reason):
    cause = {"type": kind, "reason": reason}
    return status, {"error": {"root_cause": [cause], **cause}, "status": status}


MISSING = error(404, "index_not_found_exception", "no such index")


@dataclass
class StoredIndex:
    aliases: set
    written: dict = field(default_factory=dict)
    searchable: dict = field(default_factory=dict)


class StandIn(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"elasticsearch+http://127.0.0.1:{self.server_port}"
        self.lock = threading.Lock()
        self.indexes = {}
        self.product = "Elasticsearch"
        self.authorization = None
        self.bulks = []
        """The ids in each bulk request."""
        self.item_faults = {}
        """By id, the status and error type of the next tries."""
        self.replies = {}
        """By the last part of a path, replies to give in place of the true ones."""
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *details):
        self.shutdown()
        super().__exit__(*details)

    def answer(self, method, path, query, body):
        if self.replies.get(path[-1]):
            return self.replies[path[-1]].pop(0)
        match method, path:
            case "HEAD", ["_alias", alias]:
                return (200 if self.resolve(alias) else 404), {}
            case "GET", [pattern, "_alias"]:
                found = {name: index for name, index in self.indexes.items() if fnmatch(name, pattern)}
                return 200, {name: {"aliases": {a: {} for a in i.aliases}} for name, i in found.items()}
            case "POST", ["_aliases"]:
                return self.update_aliases(json.loads(body)["actions"])
            case "PUT", [name]:
                self.indexes[name] = StoredIndex(set(json.loads(body)["aliases"]))
                return 200, {**DONE, "shards_acknowledged": True, "index": name}
            case "DELETE", [name]:
                return (
                    (200, DONE) if self.indexes.pop(name, None) or "ignore_unavailable" in query else MISSING
                )
            case "DELETE", [name, "_alias", alias]:
                if name not in self.indexes or alias not in self.indexes[name].aliases:
                    return error(404, "aliases_not_found_exception", "aliases missing")
                self.indexes[name].aliases.remove(alias)
                return 200, DONE
            case "PUT" | "POST", [alias, "_bulk"] if query == {"require_alias": "true"}:
                return self.bulk(self.resolve(alias), map(json.loads, body.splitlines()))
            case "POST", [alias, "_refresh" | "_search"] if not self.resolve(alias):
                return MISSING
            case "POST", [alias, "_refresh"]:
                self.resolve(alias).searchable = dict(self.resolve(alias).written)
                return 200, {"_shards": SHARDS}
            case "POST", [alias, "_search"]:
                return self.search(self.resolve(alias).searchable, json.loads(body))
        return error(400, "illegal_argument_exception", "no handler found")

    def resolve(self, alias):
        return next((index for index in self.indexes.values() if alias in index.aliases), None)

    def update_aliases(self, actions):
        steps = [step for action in actions for step in action.items()]
        if any(details["index"] not in self.indexes for _, details in steps):
            return MISSING
        for kind, details in steps:
            if kind == "remove_index":
                del self.indexes[details["index"]]
            else:
                aliases = self.indexes[details["index"]].aliases
                (aliases.add if kind == "add" else aliases.remove)(details["alias"])
        return 200, DONE

    def bulk(self, index, lines):
        items = []
        self.bulks.append([])
        for line in lines:
            ((action, target),) = line.items()
            key = target["_id"]
            source = next(lines) if action == "index" else None
            self.bulks[-1].append(key)
            if self.item_faults.get(key):
                status, kind = self.item_faults[key].pop(0)
                outcome = {"status": status, "error": {"type": kind, "reason": f"Preview of value: {source}"}}
            elif index is None:
                outcome = {"status": 404, "error": MISSING[1]["error"]}
            elif source:
                outcome = {"status": 200 if key in index.written else 201}
                index.written[key] = source
            elif index.written.pop(key, None):
                outcome = {"status": 200, "result": "deleted"}
            else:
                outcome = {"status": 404, "result": "not_found"}
            items.append({action: {"_id": key, **outcome}})
        failed = any("error" in outcome for item in items for outcome in item.values())
        return 200, {"took": 1, "errors": failed, "items": items}

    def search(self, sources, request):
        if wildcard := request["query"].get("wildcard"):
            pattern = wildcard["terms"]["value"]
            found = [each for each in sources.values() if filter_names(each["terms"].split(), pattern)]
            hits = [{"_source": {"text": each["text"]}} for each in found[: request["size"]]]
            return 200, {"_shards": SHARDS, "hits": {"hits": hits}}
        if "docvalue_fields" in request:
            clauses = [each["constant_score"] for each in request["query"].get("bool", {}).get("should", ())]
            weights = {f" {each['filter']['match_phrase']['terms']} ": each["boost"] for each in clauses}
            sums = {
                id_: sum(w for run, w in weights.items() if run in f" {own['terms']} ")
                for id_, own in sources.items()
            }
            best = sorted(filter(sums.get, sums), key=sums.get, reverse=True)[: request["size"]]
            return 200, {"_shards": SHARDS, "hits": {"hits": [{"fields": {"id": [id_]}} for id_ in best]}}
        start, end = request["from"], request["from"] + request["size"]
        if end > 10_000:
            return error(400, "illegal_argument_exception", "Result window is too large")
        runs = [each["match_phrase"]["terms"].split() for each in request["query"]["bool"]["must"]]
        average = sum(source["length"] for source in sources.values()) / max(1, len(sources))
        rows = []
        for source in sources.values():
            terms = source["terms"].split()
            if count := min(
                sum(terms[at : at + len(run)] == run for at in range(len(terms))) for run in runs
            ):
                rows.append(
                    {**source, "_score": count / (count + 1.2 * (0.25 + 0.75 * len(terms) / average))}
                )
        for ((name, order),) in (key.items() for key in reversed(request["sort"])):
            rows.sort(key=lambda row, name=name: row[name], reverse=order == "desc")
        hits = [
            {
                "_id": row["id"],
                "_score": row["_score"],
                "_source": {key: row[key] for key in request["_source"]},
            }
            for row in rows[start:end]
        ]
        total = {"value": len(rows), "relation": "eq"}
        return 200, {"took": 1, "timed_out": False, "_shards": SHARDS, "hits": {"total": total, "hits": hits}}


class Handler(BaseHTTPRequestHandler):
    def reply(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = [unquote(part) for part in url.path.strip("/").split("/")]
        with self.server.lock:
            if self.headers.get("Authorization") != self.server.authorization:
                status, reply = error(401, "security_exception", "unable to authenticate user")
            else:
                status, reply = self.server.answer(self.command, path, dict(parse_qsl(url.query)), body)
        content = json.dumps(reply).encode()
        self.send_response(status)
        if self.server.product:
            self.send_header("X-Elastic-Product", self.server.product)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = reply

    def log_message(self, *_):
        pass
