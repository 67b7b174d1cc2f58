//! `with`, `flatten`, `alias` and `rename_all`.

use std::fmt::Display;
use std::net::{IpAddr, Ipv4Addr};
use std::str::FromStr;

use dtype::{Adapter, err};

use super::*;

struct AsText;

impl<T: Display + FromStr<Err: Display>> Adapter<T> for AsText {
    type Stored = String;

    fn store(value: &T) -> Result<String> {
        Some(value.to_string()).filter(|text| text != "0.0.0.0").ok_or_else(|| err!(Value, "no address"))
    }

    fn load(text: String) -> Result<T> {
        text.parse().map_err(|cause| err!(Value, "{cause}"))
    }
}

struct AsOctets;

impl Adapter<Ipv4Addr> for AsOctets {
    type Stored = [u8; 4];

    fn store(address: &Ipv4Addr) -> Result<[u8; 4]> {
        Ok(address.octets())
    }

    fn load(octets: [u8; 4]) -> Result<Ipv4Addr> {
        Ok(octets.into())
    }
}

/// It adapts both a `Vec` and its items.
struct Counted;

impl<T: Default> Adapter<T> for Counted {
    type Stored = u8;

    fn store(_: &T) -> Result<u8> {
        Ok(1)
    }

    fn load(_: u8) -> Result<T> {
        Ok(T::default())
    }
}

#[derive(Unischema, Debug, PartialEq)]
struct Host(#[unischema(with = AsOctets)] Ipv4Addr);

#[derive(Unischema, Debug, PartialEq)]
struct Robot {
    #[unischema(with = AsText, default = Ipv4Addr::LOCALHOST.into())]
    own: IpAddr,
    #[unischema(with = AsText)]
    peers: Option<Vec<IpAddr>>,
    #[unischema(with = AsOctets, shape = [n, _], range = 1..)]
    routers: Vec<Ipv4Addr>,
    hosts: [Host; 1],
    #[unischema(with = Counted)]
    whole: Vec<u8>,
}

#[test]
fn an_adapter_stores_any_type_also_inside_options_and_vectors() {
    let address = Ipv4Addr::new(1, 2, 3, 4);
    let robot = |peer: IpAddr| Robot {
        own: address.into(),
        peers: Some(vec![peer]),
        routers: vec![address],
        hosts: [Host(address)],
        whole: vec![],
    };
    let text = r#"{"own":"1.2.3.4","peers":["::1"],"routers":[[1,2,3,4]],"hosts":[[1,2,3,4]],"whole":1}"#;
    assert_round_trip(&robot("::1".parse().unwrap()), text);
    assert_eq!(Robot::FIELDS.routers.field().to_string(), "routers: uint8[n, 4], range = 1..");
    assert_unwritable(&robot(Ipv4Addr::UNSPECIFIED.into()), "peers[0]", "no address");

    #[derive(Unischema)]
    struct Any<T: Display + FromStr<Err: Display>> {
        #[unischema(with = AsText)]
        x: Vec<T>,
    }
    assert_unreadable::<Any<IpAddr>>(&One { x: vec!["::1", "home"] }, "x[1]", "invalid IP address");
}

#[derive(Unischema, Debug, PartialEq)]
#[unischema(rename_all = "camelCase")]
struct Common<T> {
    robot_id: T,
    #[unischema(shape = [n], default)]
    joint_angles: Vec<f32>,
}

#[test]
fn a_flattened_structs_fields_stand_among_the_outer_ones() {
    #[derive(Unischema, Debug, PartialEq)]
    #[unischema(rename_all = "SCREAMING-KEBAB-CASE")]
    struct Step {
        step_id: u8,
        #[unischema(flatten)]
        common: Common<u16>,
        #[unischema(shape = [n], rename = "speeds")]
        joint_speeds: Vec<f32>,
    }
    #[derive(Unischema, Debug, PartialEq)]
    struct Outer<T> {
        #[unischema(flatten)]
        inner: T,
        last: bool,
    }
    let step = |joint_speeds| Step {
        step_id: 1,
        common: Common { robot_id: 2, joint_angles: vec![3.] },
        joint_speeds,
    };
    let text = r#"{"STEP-ID":1,"robotId":2,"jointAngles":[3.0],"speeds":[4.0],"last":true}"#;
    assert_round_trip(&Outer { inner: step(vec![4.]), last: true }, text);
    assert_eq!((Step::FIELDS.joint_speeds.index(), Outer::<Step>::FIELDS.last.index()), (3, 4));
    assert_unwritable(&step(vec![]), "speeds", "as in `jointAngles`");
}

#[test]
fn an_alias_reads_data_of_an_earlier_name() {
    #[derive(Unischema, Debug, PartialEq)]
    struct Inner {
        #[unischema(alias = "older", alias = "x")]
        newest: u8,
    }
    #[derive(Unischema, Debug, PartialEq)]
    struct Outer {
        #[unischema(alias = "x")]
        inner: Inner,
    }
    let (old, new) = (One { x: One { x: 7u8 } }, Outer { inner: Inner { newest: 7 } });
    assert!(read_as::<Outer>(&old).into_iter().all(|row| row.unwrap() == new));
    assert_round_trip(&new, r#"{"inner":{"newest":7}}"#);

    let folder = dataset_of(&[old]).unwrap();
    let rows = Dataset::open(&folder).unwrap().read::<Outer>().unwrap();
    assert_eq!(rows.filter(dtype::Named::new("inner.newest"), |newest: u8| newest == 7).unwrap().len(), 1);
    assert_says(
        json::parse_row(Inner::SCHEMA, r#"{"x": 1, "newest": 2}"#, Rounding::Exact).err(),
        "newest",
        "given twice",
    );
}
