//! A neutral format, for frameworks that do their own translation.

use crate::format::api::calls::{self, Ids, Spelling};
use crate::format::api::{Answer, Api, Features};
use crate::format::fields::Fields;
use crate::format::{Definition, Format, FormatError, Turn};
use crate::json::Json;

pub(crate) struct Generic;

impl Api for Generic {
    fn features(&self) -> Features {
        Features {
            real_names: true,
            ..Features::default()
        }
    }

    fn definitions(&self, tools: &[Definition<'_>], _: &Format) -> Result<Vec<Json>, FormatError> {
        Ok(tools
            .iter()
            .map(|tool| tool.finish(tool.entry("parameters")))
            .collect())
    }

    fn parse(&self, body: Json) -> Result<Turn, FormatError> {
        let entries = match body {
            Json::Array(entries) => entries,
            entry => vec![entry],
        };
        let (mut turn, mut ids) = (Turn::new([]), Ids::default());
        for mut entry in entries {
            if entry.text("name").is_none() {
                return Err(FormatError::malformed(
                    "it is neither a call with a `name` nor an array of calls",
                ));
            }
            let key = calls::ARGUMENT_KEYS
                .into_iter()
                .find(|key| entry.at(key).is_some());
            let call = calls::read(&mut entry, key.unwrap_or("arguments"), Spelling::Object)?;
            ids.push(&mut turn, call, &mut entry, "id");
            turn.messages.push(entry.into());
        }
        Ok(turn)
    }

    fn results(&self, _: &Turn, answers: &[Answer<'_>]) -> Vec<Json> {
        let render = |answer: &Answer<'_>| {
            let (text, media) = answer.split(|_| true);
            let mut result = Json::object([
                ("id", answer.id.into()),
                ("name", (*answer.name).into()),
                ("content", text.into()),
                ("is_error", answer.result.is_error().into()),
            ]);
            if !media.is_empty() {
                let media = media.iter().map(|media| {
                    Json::object([
                        ("media_type", media.media_type().into()),
                        ("data", media.to_base64().into()),
                    ])
                });
                result.set("media", Json::Array(media.collect()));
            }
            result
        };
        answers.iter().map(render).collect()
    }
}
