//! A schema as JSON. What parses must print as JSON that parses to the same.

#![no_main]

use dtype_core::Schema;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(schema) = Schema::from_json(text) {
        let json = schema.to_json();
        assert_eq!(Schema::from_json(&json).unwrap().to_json(), json);
    }
});
