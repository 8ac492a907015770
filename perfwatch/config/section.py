"""What every mapping in the config has in common."""

from pydantic import BaseModel, ConfigDict, model_validator


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_blanks(cls, content: object) -> object:
        for key, value in content.items() if isinstance(content, dict) else ():
            if value is None:
                raise ValueError(f"{key} has no value. Give it one, or check the indentation")
        return content
