//! Finding what a part already holds of a frame that is sent to it.
//!
//! A *picture* is a file's content within one part. A *frame* is a picture at one place and time.

use serde::Deserialize;
use sqlx::types::Json;
use uuid::Uuid;

use super::{Verdict, to_json_rows};
use crate::error::Result;
use crate::porosity::{UndecidableCause, VerdictLabel};
use crate::store::{Tx, VerdictId};

/// What is already stored about one frame of a part, apart from trials and repeats.
pub struct FrameHistory {
    /// Identifies the picture among those of all parts.
    pub picture_key: Uuid,
    /// Identifies the frame among those that show the picture.
    pub frame_key: Uuid,
    /// The verdicts on the frame, oldest first.
    pub verdicts: Json<Vec<EarlierVerdict>>,
    /// How many frames show the picture, up to the number that was asked for.
    pub frames_with_picture: i64,
}

#[derive(Deserialize)]
pub struct EarlierVerdict {
    pub id: VerdictId,
    pub label: VerdictLabel,
    pub reason_code: Option<UndecidableCause>,
}

/// Looks up the frame of each of `verdicts`, in the same order. They must all name a part, and not
/// be stored yet. At most `max_count` frames of each picture are counted.
pub(crate) async fn frame_histories(
    tx: &mut Tx,
    verdicts: &[&Verdict],
    max_count: i64,
) -> Result<Vec<FrameHistory>> {
    // The subqueries' conditions match a partial index on the two key functions.
    let query = sqlx::query_as!(
        FrameHistory,
        r#"select new_picture as "picture_key!",
                  new_frame as "frame_key!",
                  (
                      select coalesce(json_agg(earlier order by id), '[]')
                      from (
                          select id, label, reason_code
                          from verdicts
                          where part_key is not null and repeat_of is null and not trial
                            and picture_key(process, job, part_key, input_sha256) = new_picture
                            and frame_key(layer, time_s, x_mm, y_mm, z_mm, acquired_at, name)
                                = new_frame
                      ) earlier
                  ) as "verdicts!: _",
                  (
                      select count(*)
                      from (
                          select distinct frame_key(layer, time_s, x_mm, y_mm, z_mm, acquired_at, name)
                          from verdicts
                          where part_key is not null and repeat_of is null and not trial
                            and picture_key(process, job, part_key, input_sha256) = new_picture
                          order by 1
                          limit $2
                      ) frames
                  ) as "frames_with_picture!"
           from json_populate_recordset(null::verdicts, $1::text::json) with ordinality new,
                picture_key(process, job, part_key, input_sha256) new_picture,
                frame_key(layer, time_s, x_mm, y_mm, z_mm, acquired_at, name) new_frame
           order by ordinality"#,
        to_json_rows(verdicts.iter().copied())?,
        max_count
    );
    Ok(query.fetch_all(&mut **tx).await?)
}
