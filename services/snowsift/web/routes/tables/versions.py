"""These routes serve a table's versions. All but a version's own page are those of a concept's."""

from fastapi import APIRouter, Response

from snowsift.web.context import Context
from snowsift.web.fields import InPath
from snowsift.web.routes import models
from snowsift.web.urls import TABLE

router = APIRouter(prefix=f"{TABLE}/models")
router.get("")(models.listing)
router.post("")(models.train)
router.post("/roll-back")(models.roll_back)
router.post("/{version}/promote")(models.promote)
router.post("/{version}/delete")(models.delete)
router.get("/{version}/model.zip")(models.file)


@router.get("/{version}")
def model(context: Context, version: InPath) -> Response:
    client, table = context.client, context.table
    return context.show(
        "tables/model.html",
        model=client.model(table, version),
        in_use=client.model(table),
        versions=[other.version for other in client.models(table)],
    )
