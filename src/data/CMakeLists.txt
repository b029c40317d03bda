fcnseg_library(data
  SOURCES augment.cc batches.cc checks.cc dataset.cc dataset_yaml.cc distortion.cc
          image_statistics.cc paddle_data.cc pair.cc partition.cc preview.cc sample.cc scan.cc
          sample_format.cc synthetic.cc text_lines.cc transforms.cc voc_xml.cc
          duplicates.cc example.cc file_stamps.cc
          groups/hold_out.cc groups/neighbor_graph.cc groups/sequences.cc groups/similarity.cc
          annotations/annotations.cc annotations/coco.cc annotations/drawing.cc
          annotations/labelme.cc annotations/spans.cc annotations/ultralytics_yaml.cc
          annotations/yolo.cc mask_files.cc
          labels/label_inference.cc labels/label_matching.cc labels/legend.cc labels/mask_labels.cc
          labels/mask_summary.cc labels/mask_survey.cc labels/own_labels.cc labels/snapping.cc
          labels/ambiguities.cc labels/decoded_samples.cc labels/levels.cc labels/scribbles.cc
          labels/value_inference.cc
          layout/file_index.cc layout/file_tree.cc layout/folder_matching.cc layout/layout.cc
          layout/leftovers.cc layout/names.cc layout/pair_lists.cc layout/pairing.cc layout/piles.cc
          layout/recognition.cc layout/rivalry.cc layout/split_lists.cc layout/stacks.cc
          annotations/drawn_classes.cc annotations/yolo_tasks.cc layout/class_masks.cc
          layout/mask_metadata.cc layout/ultralytics_layout.cc layout/unread_formats.cc
  PUBLIC fcnseg::image
  PRIVATE OpenSSL::Crypto pugixml::pugixml simdjson::simdjson opencv_core opencv_imgproc)
fcnseg_test(data SOURCES augment_test.cc data_test.cc groups/groups_test.cc)
