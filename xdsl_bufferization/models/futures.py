"""The futures of async."""

from typing import cast

from xdsl.ir import Attribute

from xdsl_bufferization.dialects import async_
from xdsl_bufferization.interfaces.type_models import FutureTypeModel, register_type_model


class AsyncValueModel(FutureTypeModel):
    def content(self, type_: Attribute) -> Attribute:
        return cast(async_.ValueType, type_).value_type

    def with_content(self, type_: Attribute, content: Attribute) -> Attribute:
        return async_.ValueType(content)


register_type_model(async_.ValueType, AsyncValueModel())
