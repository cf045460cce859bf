//! An inference request and its answer: JSON, and then the binary tensors in their order.

use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::error::{Code, Error, Result, require};
use crate::serving::{Datatype, LoadedModel, Port, Ports, Tensor, Values};

/// The length of the JSON, if tensors follow it.
const JSON_LENGTH: &str = "inference-header-content-length";

#[derive(Deserialize)]
struct Request<'a> {
    id: Option<String>,
    #[serde(borrow)]
    inputs: Vec<Input<'a>>,
    outputs: Option<Vec<Wanted>>,
    parameters: Option<Parameters>,
}

#[derive(Deserialize)]
struct Input<'a> {
    name: String,
    shape: Vec<i64>,
    datatype: Datatype,
    #[serde(borrow)]
    data: Option<&'a RawValue>,
    parameters: Option<Parameters>,
}

#[derive(Deserialize)]
struct Wanted {
    name: String,
    parameters: Option<Parameters>,
}

#[derive(Clone, Default, Deserialize)]
struct Parameters {
    binary_data_size: Option<usize>,
    binary_data: Option<bool>,
    binary_data_output: Option<bool>,
    classification: Option<u64>,
    shared_memory_region: Option<String>,
}

impl Parameters {
    /// Refuses the extensions that would change what an answer means.
    fn of(given: Option<Self>, name: &str) -> Result<Self> {
        let given = given.unwrap_or_default();
        let is_plain =
            given.classification.unwrap_or(0) == 0 && given.shared_memory_region.is_none();
        require(
            is_plain,
            name,
            "Meltwatch supports neither classification nor shared memory",
        )
        .map(|()| given)
    }
}

/// What a request wants back.
pub struct Wishes {
    id: Option<String>,
    /// The place of each output among the model's, and whether it is to be binary.
    outputs: Vec<(usize, bool)>,
}

/// The inputs in the order of `ports`.
pub fn read(headers: &HeaderMap, body: &[u8], ports: &Ports) -> Result<(Vec<Tensor>, Wishes)> {
    let length = headers.get(JSON_LENGTH).map_or(Some(body.len()), |length| {
        length.to_str().ok()?.parse().ok()
    });
    let (json, mut binary) = length
        .and_then(|length| body.split_at_checked(length))
        .ok_or_else(|| Error::invalid(JSON_LENGTH, "is not within the body"))?;
    let quoted;
    let request: Request<'_> = match serde_json::from_slice(json) {
        Ok(request) => request,
        Err(_) => {
            quoted = quote_non_finite(json);
            serde_json::from_slice(&quoted).map_err(|error| Code::InvalidRequest.because(error))?
        }
    };

    let place = |ports: &[Port], name: &str| {
        let known = || Vec::from_iter(ports.iter().map(|port| port.name.as_str())).join(", ");
        ports
            .iter()
            .position(|port| port.name == name)
            .ok_or_else(|| Error::invalid(name, format!("is none of the model's: {}", known())))
    };
    let mut tensors = vec![None; ports.inputs.len()];
    for Input {
        name,
        shape,
        datatype,
        data,
        parameters,
    } in request.inputs
    {
        let values = match (Parameters::of(parameters, &name)?.binary_data_size, data) {
            (Some(size), _) => binary
                .split_off(..size)
                .and_then(|bytes| datatype.read_bytes(bytes))
                .ok_or_else(|| Error::invalid(&name, "the binary data is cut short"))?,
            (None, Some(data)) => datatype
                .read_json(data)
                .map_err(|error| Error::invalid(&name, error))?,
            (None, None) => return Err(Error::invalid(&name, "has no data")),
        };
        require(
            tensors[place(&ports.inputs, &name)?]
                .replace(Tensor { shape, values })
                .is_none(),
            &name,
            "is given twice",
        )?;
    }
    require(
        binary.is_empty(),
        "inputs",
        "bytes are left over after the last tensor",
    )?;
    let given = |(tensor, port): (Option<Tensor>, &Port)| {
        tensor.ok_or_else(|| Error::invalid(&port.name, "is missing"))
    };

    let all_binary = Parameters::of(request.parameters, "parameters")?
        .binary_data_output
        .unwrap_or(false);
    let wanted = |Wanted { name, parameters }| {
        Ok((
            place(&ports.outputs, &name)?,
            Parameters::of(parameters, &name)?
                .binary_data
                .unwrap_or(all_binary),
        ))
    };
    let outputs: Vec<_> = match request.outputs.filter(|outputs| !outputs.is_empty()) {
        Some(outputs) => outputs.into_iter().map(wanted).collect::<Result<_>>()?,
        None => (0..ports.outputs.len())
            .map(|place| (place, all_binary))
            .collect(),
    };
    require(
        outputs.len() <= ports.outputs.len(),
        "outputs",
        "names one twice",
    )?;
    Ok((
        tensors
            .into_iter()
            .zip(&ports.inputs)
            .map(given)
            .collect::<Result<_>>()?,
        Wishes {
            id: request.id,
            outputs,
        },
    ))
}

/// Python's clients write `NaN` and `Infinity` bare, which is not JSON.
fn quote_non_finite(mut json: &[u8]) -> Vec<u8> {
    let (mut quoted, mut is_in_string) = (Vec::with_capacity(json.len()), false);
    while let Some(&first) = json.first() {
        let word = ["NaN", "Infinity", "-Infinity"]
            .into_iter()
            .find(|word| !is_in_string && json.starts_with(word.as_bytes()));
        let taken;
        (taken, json) = json.split_at(
            word.map_or(if first == b'\\' { 2 } else { 1 }, str::len)
                .min(json.len()),
        );
        let quote = word.map(|_| b'"');
        quoted.extend(quote.iter().chain(taken).chain(&quote));
        is_in_string ^= first == b'"';
    }
    quoted
}

#[derive(Serialize)]
struct Answer<'a> {
    model_name: &'a str,
    model_version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a str>,
    parameters: Provenance,
    outputs: Vec<Output<'a>>,
}

#[derive(Serialize)]
struct Provenance {
    simulated: bool,
}

#[derive(Serialize)]
struct Output<'a> {
    name: &'a str,
    datatype: Datatype,
    shape: &'a [i64],
    #[serde(flatten)]
    content: Content<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Content<'a> {
    Data(&'a Values),
    Parameters { binary_data_size: usize },
}

pub fn write(model: &LoadedModel, wishes: &Wishes, tensors: &[Tensor]) -> Result<Response> {
    let mut binary = Vec::new();
    let output = |&(place, is_binary): &(usize, bool)| {
        let (Tensor { shape, values }, start) = (&tensors[place], binary.len());
        let content = if is_binary {
            values.write_bytes(&mut binary);
            Content::Parameters {
                binary_data_size: binary.len() - start,
            }
        } else {
            Content::Data(values)
        };
        Output {
            name: &model.ports.outputs[place].name,
            datatype: values.datatype(),
            shape,
            content,
        }
    };
    let mut body = serde_json::to_vec(&Answer {
        model_name: &model.version.model,
        model_version: model.version.version.to_string(),
        id: wishes.id.as_deref(),
        parameters: Provenance {
            simulated: model.version.simulated,
        },
        outputs: wishes.outputs.iter().map(output).collect(),
    })?;
    if wishes.outputs.iter().all(|output| !output.1) {
        return Ok(([(header::CONTENT_TYPE, "application/json")], body).into_response());
    }
    let length = [(JSON_LENGTH, body.len())];
    body.extend(binary);
    Ok((length, body).into_response())
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_bare_words_are_quoted() {
        let quoted =
            super::quote_non_finite(br#"{"a\"NaN": [NaN,-Infinity, -1, "Infinity\\", Infinity]}\"#);
        assert_eq!(
            quoted,
            br#"{"a\"NaN": ["NaN","-Infinity", -1, "Infinity\\", "Infinity"]}\"#
        );
    }
}
