#pragma once

#include <string_view>

#include "schema/recipe.h"

// The one list of training's settings, from which config files, the command line, checkpoints and
// the checks of values all follow.
namespace fcnseg {

struct Setting {
  std::string_view key;  // With "-" for "_", it is the option too.
  // What the help calls a value. "a|b" lists all the words, in the order of the recipe's enum.
  std::string_view form;
  std::string_view help;
  double low = 0;  // The range of a number, unless both are 0.
  double high = 0;
};

// Calls visit(setting, its member of TrainSettings, its member of Recipe or nullptr).
template <typename Visit>
void ForEachSetting(const Visit& visit) {
  using S = TrainSettings;
  using R = Recipe;
  // clang-format off
  visit({"model", "NAME", "Default: unet-resnet34+scores, or that on the backbone of --weights"}, &S::model, &R::model);
  visit({"output_stride", "N", "8, 16 or 32. Default: the head's own"}, &S::output_stride, &R::output_stride);
  visit({"weights", "SOURCE", "To start from: a run folder, a model or checkpoint file, an address, a Hugging Face repository, or none. Default: the backbone's from ImageNet, downloaded once"}, &S::weights, &R::weights);
  visit({"only", "LIST", "Learn these classes, as in person,dog. The others are background"}, &S::only, &R::only);
  visit({"iters", "N", "The budget in steps", 1, 1e9}, &S::iters, nullptr);
  visit({"epochs", "N", "The budget. Default: 20, or at least 400 steps", 1e-3, 1e6}, &S::epochs, nullptr);
  visit({"time", "TIME", "The budget in time, as in 90s, 5m or 2h", 1, 1e8}, &S::seconds, nullptr);
  visit({"scale", "X", "Resize images by this factor", 0.01, 16}, &S::scale, nullptr);
  visit({"long_side", "N", "Resize images to this longer side", 1, 16384}, &S::long_side, nullptr);
  visit({"short_side", "N", "Resize images to this shorter side", 1, 16384}, &S::short_side, nullptr);
  visit({"batch", "N", "Of all ranks together. Default: 4", 1, 4096}, &S::batch, &R::batch);
  visit({"accumulate", "N", "Split each batch into this many passes, to save memory", 1, 4096}, &S::accumulate, &R::accumulate);
  visit({"crop", "WxH", "Default: up to 320x320", 1, 8192}, &S::crop, &R::crop);
  visit({"optimizer", "adamw|sgd|adam", "Default: adamw"}, &S::optimizer, &R::optimizer);
  visit({"lr", "X", "The peak learning rate. Default: 0.002, or 0.02 for sgd; less without a ResNet", 1e-20, 1e20}, &S::lr, &R::lr);
  visit({"weight_decay", "X", "Default: 0.01 for adamw, and otherwise 0.0001", 0, 1}, &S::weight_decay, &R::weight_decay);
  visit({"train_split", "LIST", "The splits to train on, such as trainval. Default: train"}, &S::train_split, &R::train_split);
  visit({"val_split", "NAME", "The split to validate on, or none to hold images out. Default: val, if it is not trained on"}, &S::val_split, &R::val_split);
  visit({"val_fraction", "X", "Held out where no split validates. Default: 0.2", 0.001, 0.9}, &S::val_fraction, &R::val_fraction);
  visit({"fold", "I/K", "Validate on one of K equal parts of the training splits, as in 2/5"}, &S::fold, &R::fold);
  visit({"seed", "N", "Default: 0"}, &S::seed, &R::seed);
  visit({"precision", "f32|fast", ""}, &S::precision, &R::precision);

  visit({"val_every", "N", "Steps between validations. 0 is about an epoch. Default: that, or more for many validation images", 0, 1e9}, &S::val_every, &R::val_every);
  visit({"whole_images", "", "Train on whole images instead of crops"}, &S::whole_images, &R::whole_images);
  visit({"augment", "LIST", "Transforms in order, as in Standard,RandomVerticalFlip; or none"}, &S::augment, &R::augment);
  visit({"mean", "LIST", "Taken from each channel, in the images' units. Default: as the weights expect", -1e9, 1e9}, &S::mean, &R::mean);
  visit({"std", "LIST", "What each channel is then divided by", 1e-9, 1e9}, &S::deviation, &R::deviation);
  visit({"channel_order", "auto|rgb|bgr", "Of the network's input"}, &S::channel_order, &R::channel_order);

  visit({"momentum", "X", "SGD's, or Adam's first beta. Default: 0.9", 0, 0.9999}, &S::momentum, &R::momentum);
  visit({"decay_on", "filters|all", "The tensors that weight decay shrinks. Default: filters"}, &S::decay_on, &R::decay_on);
  visit({"backbone_lr_factor", "X", "Default: 0.04 to 0.15 if it is pretrained, or else 1", 0, 1e4}, &S::backbone_lr_factor, &R::backbone_lr_factor);
  visit({"head_lr_factor", "X", "Default: 1", 0, 1e4}, &S::head_lr_factor, &R::head_lr_factor);
  visit({"aux_lr_factor", "X", "For the layers that serve training only. Default: 1", 0, 1e4}, &S::aux_lr_factor, &R::aux_lr_factor);
  visit({"bias_lr_factor", "X", "For convolutions' biases, on top of those. Default: 1", 0, 1e4}, &S::bias_lr_factor, &R::bias_lr_factor);
  visit({"freeze", "N", "The backbone's first stages that stay fixed; 1 is the stem. Default: 0", 0, 5}, &S::freeze, &R::freeze);
  visit({"freeze_norms", "", "All of the backbone's normalisations stay fixed"}, &S::freeze_norms, &R::freeze_norms);

  visit({"schedule", "poly|constant", "Default: poly"}, &S::schedule, &R::schedule);
  visit({"power", "X", "Of poly. Default: 0.9", 0, 100}, &S::power, &R::power);
  visit({"end_lr", "X", "Where poly ends. Default: 0", 0, 1e20}, &S::end_lr, &R::end_lr);
  visit({"warmup", "X", "The share of the budget in which the rate rises. Default: 0.05", 0, 1}, &S::warmup, &R::warmup);
  visit({"warmup_iters", "N", "Or the steps in which it rises, before it decays", 0, 1e9}, &S::warmup_iters, &R::warmup_iters);
  visit({"warmup_start", "X", "The share of the rate that it rises from. Default: 0.1", 0, 1}, &S::warmup_start, &R::warmup_start);

  visit({"class_weights", "LIST", "auto (the default), none, balanced, or a number for each class"}, &S::class_weights, &R::class_weights);
  visit({"loss_reduction", "mean|pixels|sum", "Divide the loss by the pixels' weights (the default), their number, or the images'"}, &S::loss_reduction, &R::loss_reduction);
  visit({"loss_weights", "LIST", "One for each of the model's outputs. Default: its own", 0, 1e4}, &S::loss_weights, &R::loss_weights);
  visit({"loss_sampling", "X", "The share of pixels, drawn at random, that count. Default: 1", 1e-4, 1}, &S::loss_sampling, &R::loss_sampling);
  visit({"ohem_threshold", "LIST", "Count only pixels whose true class is less probable than this. Default: 0, for all", 0, 1}, &S::ohem_threshold, &R::ohem_threshold);
  visit({"ohem_min_kept", "N", "But at least this many. Default: 10000", 1, 1e9}, &S::ohem_min_kept, &R::ohem_min_kept);
  visit({"dice", "X", "The weight of a Dice loss beside the cross-entropy. Default: 1", 0, 1e4}, &S::dice, &R::dice);
  // clang-format on
}

}  // namespace fcnseg
