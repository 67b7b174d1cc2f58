use dtype_core::ndarray::Array2;
use dtype_core::Unischema;
use dtype_derive::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    #[unischema(shape = [the_number_of_points_that_the_lidar_saw_in_this_frame, 3])]
    points: Array2<f32>,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
