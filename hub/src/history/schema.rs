//! The columns of a folder. They only grow, in ways that DuckDB and pandas can apply to older files.

use std::sync::Arc;

use anyhow::Result;
use parquet::{
    basic::{LogicalType, Repetition, TimeUnit, Type as Physical},
    schema::types::{Type, TypePtr},
};
use serde::{Deserialize, Serialize};
use umfeld_model::{Text, Value, check_name};

use crate::limits;

/// The first columns of every file, and the places of two of them.
pub const FIXED: [&str; 5] = ["device", "run", "seq", "time", "sensor"];
pub const DEVICE: usize = 0;
pub const TIME: usize = 3;
/// A JSON object of the values that no column holds exactly. It ends a record's columns, and a node's.
pub const OTHER: &str = "other";
const NODES: &str = "nodes";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    pub values: Columns,
    pub nodes: Columns,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Columns(pub Vec<(Text, Kind)>);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Bool,
    /// So far only integers that a float can hold, so it can still become `Float`.
    Int,
    /// It has had a larger one, which pandas refuses to read as a float.
    Long,
    Float,
    Text,
}

impl Kind {
    #[inline]
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Bool(_) => Self::Bool,
            Value::Int(number) if number.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS => Self::Int,
            Value::Int(_) => Self::Long,
            Value::Float(_) => Self::Float,
            Value::Text(_) => Self::Text,
        }
    }
}

impl Columns {
    /// Makes room for a value, if there can be any. A new column goes after that of the key
    /// `before`, so that keys mostly come back in their order.
    pub fn learn(&mut self, key: &Text, kind: Kind, before: Option<&Text>, is_of_node: bool) {
        if let Some((_, own)) = self.0.iter_mut().find(|(name, _)| name == key) {
            if *own == Kind::Int && matches!(kind, Kind::Long | Kind::Float) {
                *own = kind;
            }
        } else if self.0.len() < limits::COLUMNS && self.is_free(key, is_of_node) {
            let after = |before| self.0.iter().position(|(name, _)| name == before).map_or(self.0.len(), |at| at + 1);
            self.0.insert(before.map_or(0, after), (key.clone(), kind));
        }
    }

    /// DuckDB ignores case, and pyarrow has columns of its own that start with `__`.
    fn is_free(&self, key: &str, is_of_node: bool) -> bool {
        let fixed = FIXED.into_iter().chain([NODES]).filter(|_| !is_of_node).chain([OTHER]);
        let mut taken = fixed.chain(self.0.iter().map(|(name, _)| name.as_str()));
        check_name(key).is_ok() && !key.starts_with("__") && !taken.any(|name| name.eq_ignore_ascii_case(key))
    }

    fn fields(&self) -> impl Iterator<Item = Result<TypePtr>> {
        let columns = self.0.iter().map(|(name, kind)| (name.as_str(), *kind)).chain([(OTHER, Kind::Text)]);
        columns.map(|(name, kind)| {
            let (physical, logical) = match kind {
                Kind::Bool => (Physical::BOOLEAN, None),
                Kind::Int | Kind::Long => (Physical::INT64, None),
                Kind::Float => (Physical::DOUBLE, None),
                Kind::Text => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
            };
            leaf(name, Repetition::OPTIONAL, physical, logical)
        })
    }
}

impl Schema {
    pub fn parquet(&self) -> Result<TypePtr> {
        let text = || (Physical::BYTE_ARRAY, LogicalType::String);
        let seq = (Physical::INT64, LogicalType::integer(64, false));
        let time = (Physical::INT64, LogicalType::timestamp(true, TimeUnit::MILLIS));
        let fixed = FIXED.into_iter().zip([text(), text(), seq, time, text()]);
        let fixed = fixed.map(|(name, (physical, logical))| leaf(name, Repetition::REQUIRED, physical, Some(logical)));

        let group =
            |name, repetition, fields| Type::group_type_builder(name).with_repetition(repetition).with_fields(fields);
        let node = group("element", Repetition::REQUIRED, self.nodes.fields().collect::<Result<_>>()?).build()?;
        let list = group("list", Repetition::REPEATED, vec![node.into()]).build()?;
        let nodes = group(NODES, Repetition::OPTIONAL, vec![list.into()]).with_logical_type(Some(LogicalType::List));
        let fields = fixed.chain(self.values.fields()).chain([Ok(nodes.build()?.into())]).collect::<Result<_>>()?;
        Ok(Type::group_type_builder("record").with_fields(fields).build()?.into())
    }
}

fn leaf(name: &str, repetition: Repetition, physical: Physical, logical: Option<LogicalType>) -> Result<TypePtr> {
    let leaf = Type::primitive_type_builder(name, physical).with_repetition(repetition).with_logical_type(logical);
    Ok(Arc::new(leaf.build()?))
}

/// Parquet's definition levels within `nodes`. One above [`level::NODE`] is a node's value.
pub mod level {
    pub const NO_SCAN: i16 = 0;
    pub const NOTHING_HEARD: i16 = 1;
    pub const NODE: i16 = 2;
}

/// About how many bytes of memory a record takes when it is read, and each of its values.
pub const RECORD_WEIGHT: usize = size_of::<umfeld_model::Record>();
pub const VALUE_WEIGHT: usize = size_of::<(Text, Value)>();
/// A row group ends at this weight. It is the least that a query reads.
pub const GROUP_WEIGHT: usize = 4 << 20;
