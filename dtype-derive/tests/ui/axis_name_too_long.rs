use dtype::ndarray::Array2;
use dtype::Unischema;

#[derive(Unischema)]
struct Frame {
    id: u64,
    #[unischema(shape = [the_number_of_points_that_the_lidar_saw_in_this_frame, 3])]
    points: Array2<f32>,
}

fn main() {
    println!("{}", Frame::SCHEMA);
}
