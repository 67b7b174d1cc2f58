//! A UUID is stored as its usual text, since Hugging Face refuses Parquet's own type.

use uuid::Uuid;

use crate::err;
use crate::error::excerpt;
use crate::field_type::converted::stored_as;

stored_as!(Uuid => String, |id| Ok(id.to_string()), |text| {
    text.parse().map_err(|_| err!(Value, "expected a UUID, found {:?}", excerpt(&text)))
});
