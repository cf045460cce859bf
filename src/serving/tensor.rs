//! Tensors of any type, for callers who bring a model's inputs ready-made.

use std::fmt;
use std::str::FromStr;

use ort::value::{DynValue, TensorElementType};
use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::error::{Code, Error, Result};
use crate::store::MetricValue;

#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    pub shape: Vec<i64>,
    pub values: Values,
}

/// One of a model's inputs or outputs.
#[derive(Clone, Debug, Serialize)]
pub struct Port {
    pub name: String,
    pub datatype: Datatype,
    /// -1 stands for any size.
    pub shape: Vec<i64>,
}

macro_rules! datatypes {
    ($($name:ident($element:ty) = $ort:ident;)*) => {
        /// Named as in the Open Inference Protocol.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
        #[serde(rename_all = "UPPERCASE")]
        #[strum(serialize_all = "UPPERCASE")]
        pub enum Datatype { $($name,)* Bool, Bytes }

        /// Row-major.
        #[derive(Clone, Debug, PartialEq)]
        pub enum Values { $($name(Vec<$element>),)* Bool(Vec<bool>), Bytes(Vec<String>) }

        impl Datatype {
            pub(super) fn of(element: TensorElementType) -> Option<Self> {
                match element {
                    $(TensorElementType::$ort => Some(Self::$name),)*
                    TensorElementType::Bool => Some(Self::Bool),
                    TensorElementType::String => Some(Self::Bytes),
                    _ => None,
                }
            }

            pub(super) fn zeros(self, count: usize) -> Values {
                match self {
                    $(Self::$name => Values::$name(vec![Default::default(); count]),)*
                    Self::Bool => Values::Bool(vec![false; count]),
                    Self::Bytes => Values::Bytes(vec![String::new(); count]),
                }
            }

            /// Reads a JSON array, flat or nested.
            pub fn read_json(self, json: &RawValue) -> serde_json::Result<Values> {
                let json = json.get();
                if let Some(floats) = (self == Self::Fp32).then(|| plain_floats(json)).flatten() {
                    return Ok(Values::Fp32(floats));
                }
                match self {
                    $(Self::$name => flatten(json).map(Values::$name),)*
                    Self::Bool => flatten(json).map(Values::Bool),
                    Self::Bytes => flatten(json).map(Values::Bytes),
                }
            }

            /// Reads little-endian numbers, or texts that each follow their length.
            pub fn read_bytes(self, bytes: &[u8]) -> Option<Values> {
                match self {
                    $(Self::$name => {
                        let (numbers, rest) = bytes.as_chunks();
                        rest.is_empty().then(|| Values::$name(numbers.iter().map(|&number| <$element>::from_le_bytes(number)).collect()))
                    })*
                    Self::Bool => Some(Values::Bool(bytes.iter().map(|&byte| byte != 0).collect())),
                    Self::Bytes => read_texts(bytes).map(Values::Bytes),
                }
            }
        }

        impl Values {
            pub fn datatype(&self) -> Datatype {
                match self { $(Self::$name(_) => Datatype::$name,)* Self::Bool(_) => Datatype::Bool, Self::Bytes(_) => Datatype::Bytes }
            }

            pub fn count(&self) -> usize {
                match self { $(Self::$name(values) => values.len(),)* Self::Bool(values) => values.len(), Self::Bytes(values) => values.len() }
            }

            pub fn write_bytes(&self, bytes: &mut Vec<u8>) {
                match self {
                    $(Self::$name(values) => bytes.extend(values.iter().flat_map(|value| value.to_le_bytes())),)*
                    Self::Bool(values) => bytes.extend(values.iter().map(|&value| u8::from(value))),
                    Self::Bytes(texts) => bytes.extend(texts.iter().flat_map(|text| (text.len() as u32).to_le_bytes().into_iter().chain(text.bytes()))),
                }
            }

            fn serialize_plainly<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                match self {
                    $(Self::$name(values) => values.serialize(serializer),)*
                    Self::Bool(values) => values.serialize(serializer),
                    Self::Bytes(values) => values.serialize(serializer),
                }
            }
        }

        impl Tensor {
            pub(super) fn into_ort(self) -> Result<DynValue> {
                Ok(match self.values {
                    $(Values::$name(values) => ort::value::Tensor::from_array((self.shape, values))?.into_dyn(),)*
                    Values::Bool(values) => ort::value::Tensor::from_array((self.shape, values))?.into_dyn(),
                    Values::Bytes(texts) => ort::value::Tensor::from_string_array((self.shape, &texts[..]))?.into_dyn(),
                })
            }

            pub(super) fn from_ort(value: &DynValue, datatype: Datatype) -> Result<Self> {
                let shape = value.dtype().tensor_shape().ok_or_else(|| Error::internal("an output is no tensor"))?.to_vec();
                if count(&shape).is_none() {
                    return Err(Code::TooLarge.because("an output has too many values; send fewer examples"));
                }
                let values = match datatype {
                    $(Datatype::$name => Values::$name(value.try_extract_tensor()?.1.to_vec()),)*
                    Datatype::Bool => Values::Bool(value.try_extract_tensor()?.1.to_vec()),
                    Datatype::Bytes => Values::Bytes(value.try_extract_strings()?.1),
                };
                Ok(Self { shape, values })
            }
        }
    };
}

datatypes! {
    Fp32(f32) = Float32;
    Fp64(f64) = Float64;
    Int8(i8) = Int8;
    Int16(i16) = Int16;
    Int32(i32) = Int32;
    Int64(i64) = Int64;
    Uint8(u8) = Uint8;
    Uint16(u16) = Uint16;
    Uint32(u32) = Uint32;
    Uint64(u64) = Uint64;
}

/// How many values a tensor of this shape has, unless that is absurd.
pub(super) fn count(shape: &[i64]) -> Option<usize> {
    let count = shape.iter().try_fold(1_usize, |count, &size| {
        count.checked_mul(size.try_into().ok()?)
    });
    count.filter(|&count| count <= crate::limits::TENSOR_BYTES)
}

impl Port {
    pub fn check(&self, tensor: &Tensor) -> Result<()> {
        let fits = |(wanted, given): (&i64, &i64)| *wanted < 0 || wanted == given;
        let (datatype, shape, values) = (
            tensor.values.datatype(),
            &tensor.shape,
            tensor.values.count(),
        );
        // The runtime reports an unknown rank as it does a scalar's.
        let fault = match () {
            () if datatype != self.datatype => format!("must be {}, not {datatype}", self.datatype),
            () if !self.shape.is_empty()
                && (shape.len() != self.shape.len() || !self.shape.iter().zip(shape).all(fits)) =>
            {
                format!("must have the shape {:?}, not {shape:?}", self.shape)
            }
            () if count(shape) != Some(values) => {
                format!("has {values} values, which do not fill the shape {shape:?}")
            }
            () => return Ok(()),
        };
        Err(Error::invalid(&self.name, fault))
    }
}

/// JSON has no NaN or infinity, so a tensor with one spells them as strings.
impl Serialize for Values {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Fp32(values) if !values.iter().all(|value| value.is_finite()) => {
                serializer.collect_seq(values.iter().map(|&value| MetricValue(value.into())))
            }
            Self::Fp64(values) => serializer.collect_seq(values.iter().copied().map(MetricValue)),
            _ => self.serialize_plainly(serializer),
        }
    }
}

fn read_texts(mut bytes: &[u8]) -> Option<Vec<String>> {
    let mut texts = Vec::new();
    while let Some((length, rest)) = bytes.split_first_chunk() {
        let text;
        (text, bytes) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        texts.push(str::from_utf8(text).ok()?.into());
    }
    bytes.is_empty().then_some(texts)
}

/// The numbers of well-formed JSON, if it holds nothing but arrays of them. Clients write a float
/// with all the digits of a double, which serde reads several times more slowly.
fn plain_floats(json: &str) -> Option<Vec<f32>> {
    let (mut rest, mut floats) = (json.as_bytes(), Vec::with_capacity(json.len() / 16));
    while let Some(start) = rest
        .iter()
        .position(|byte| !matches!(byte, b'[' | b']' | b',' | ..=b' '))
    {
        let (float, length) = fast_float2::parse_partial::<f64, _>(&rest[start..]).ok()?;
        floats.push(float as f32);
        rest = &rest[start + length..];
    }
    Some(floats)
}

fn flatten<T: DeserializeOwned + FromStr>(json: &str) -> serde_json::Result<Vec<T>> {
    let mut values = Vec::new();
    Leaves(&mut values)
        .deserialize(&mut serde_json::Deserializer::from_str(json))
        .map(|()| values)
}

/// Collects the scalars of nested arrays.
struct Leaves<'a, T>(&'a mut Vec<T>);

impl<T: DeserializeOwned> Leaves<'_, T> {
    fn push<'de, E: de::Error>(self, value: impl IntoDeserializer<'de, E>) -> Result<(), E> {
        T::deserialize(value.into_deserializer()).map(|value| self.0.push(value))
    }
}

impl<'de, T: DeserializeOwned + FromStr> DeserializeSeed<'de> for Leaves<'_, T> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de, T: DeserializeOwned + FromStr> Visitor<'de> for Leaves<'_, T> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array of the tensor's datatype")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(Leaves(self.0))?.is_some() {}
        Ok(())
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<(), E> {
        self.push(value)
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<(), E> {
        self.push(value)
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<(), E> {
        self.push(value)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<(), E> {
        self.push(value)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        text.parse()
            .map(|value| self.0.push(value))
            .map_err(|_| E::invalid_value(de::Unexpected::Str(text), &"the tensor's datatype"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]

        #[test]
        fn values_survive_both_encodings(floats in prop::collection::vec(prop::num::f32::NORMAL | prop::num::f32::INFINITE, 0..9), whole: Vec<i64>, texts: Vec<String>) {
            for values in [Values::Fp32(floats), Values::Int64(whole), Values::Bytes(texts)] {
                let (datatype, mut bytes) = (values.datatype(), Vec::new());
                values.write_bytes(&mut bytes);
                prop_assert_eq!(&datatype.read_bytes(&bytes).unwrap(), &values);
                let json = serde_json::value::to_raw_value(&([0; 0], &values)).unwrap();
                prop_assert_eq!(&datatype.read_json(&json).unwrap(), &values);
                bytes.push(0);
                prop_assert_eq!(datatype.read_bytes(&bytes), None);
            }
        }
    }
}
